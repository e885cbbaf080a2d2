"""Fitting and evaluating several models on the same splits."""

import logging
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout

from pda_plugins.data.errors import check_choice, check_count
from pda_plugins.data.splits import Split
from pda_plugins.evaluation.evaluator import evaluate
from pda_plugins.models.base import Recommender
from pda_plugins.study.comparison import Comparison, Fit, Outcome, describe_error
from pda_plugins.study.spec import build_model

FEW_USERS = 200
logger = logging.getLogger(__name__)


class Contest:
    """Models and settings, all checked here, before any data is read or any model fitted."""

    def __init__(
        self,
        models: Sequence[str],
        k: Sequence[int] = (20,),
        factors: int = 64,
        seed: int = 0,
        threads: int | None = None,
        min_rating: float | None = None,
        ties: str = "random",
    ) -> None:
        for cutoff in k:
            check_count("k", cutoff)
        check_choice("ties", ties, ("random", "id"))
        self.k, self.seed, self.min_rating, self.ties = sorted(set(k)), seed, min_rating, ties
        self._shared = {"factors": factors, "seed": seed, "threads": threads}
        # Frameworks print as they please, and standard output is for results.
        with redirect_stdout(sys.stderr):
            self._options = {text: self._build(text).effective_options() for text in models}

    def _build(self, text: str) -> Recommender:
        return build_model(text, **self._shared)

    def run(self, splits: Split | Sequence[Split], dataset: str) -> Comparison:
        """A model that fails is recorded with its error, and the others go on."""
        splits = [splits] if isinstance(splits, Split) else list(splits)
        if (n_users := sum(split.test.n_users for split in splits)) < FEW_USERS:
            logger.warning("Only %s test users: differences between models may be noise.", n_users)
        outcomes = []
        for text, options in self._options.items():
            try:
                with redirect_stdout(sys.stderr):
                    outcomes.append(Outcome(text, options, [self._fit(text, s) for s in splits]))
            except Exception as error:
                logger.debug("%s failed", text, exc_info=True)
                logger.error("%s failed: %s", text, describe_error(error))
                outcomes.append(Outcome(text, error=error))
        return Comparison(dataset, splits, self.seed, self.k, self.ties, outcomes)

    def _fit(self, text: str, split: Split) -> Fit:
        logger.info("Fitting %s%s", text, "" if split.fold is None else f", fold {split.fold}")
        model, start = self._build(text), time.perf_counter()
        model.fit(split.train, split.validation)
        seconds = time.perf_counter() - start
        lists = model.recommend(
            split.test_users, self.k[-1], unknown="skip", exclude=split.validation, ties=self.ties
        )
        has_rmse = model.predicts_ratings and split.test.ratings is not None
        evaluation = evaluate(
            lists,
            split.train,
            split.test,
            self.k,
            validation=split.validation,
            predictions=model.predict(split.test) if has_rmse else None,
            min_rating=self.min_rating,
        )
        return Fit({"engine": "core"} | model.details, evaluation, seconds)
