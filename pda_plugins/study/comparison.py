"""Fitting and evaluating several models on one split."""

import json
import logging
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pda_plugins.data.errors import InputError, check_count
from pda_plugins.data.splits import Split
from pda_plugins.evaluation.evaluator import evaluate
from pda_plugins.models.base import Recommender
from pda_plugins.study.spec import build_model

FEW_USERS = 200
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """One model's result, or the `error` that stopped it. `model` is the text that named it."""

    model: str
    options: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, float] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)
    fit_seconds: float = 0.0
    error: Exception | None = None


@dataclass(frozen=True)
class Comparison:
    dataset: str
    split: Split
    seed: int
    k: list[int]
    outcomes: list[Outcome]

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.error is None]

    def to_frame(self) -> pd.DataFrame:
        """The results in long form, a row per model and metric."""
        return pd.DataFrame(
            {
                "dataset": self.dataset,
                "model": outcome.model,
                "options": json.dumps(outcome.options, default=str),
                "engine": outcome.details["engine"],
                "fold": "all",
                "seed": outcome.options.get("seed", self.seed),
                "metric": metric,
                "value": value,
                "split": repr(self.split),
                "details": json.dumps(outcome.details | outcome.counts),
            }
            for outcome in self.finished
            for metric, value in outcome.summary.items()
        )

    def unequal_budgets(self) -> dict[str, dict[Any, list[str]]]:
        """For each of factors, max_epochs and trials that differs: the models by their value."""
        unequal = {}
        for budget, default in (("factors", None), ("max_epochs", None), ("trials", 1)):
            models: dict[Any, list[str]] = {}
            for outcome in self.finished:
                if (value := outcome.details.get(budget, default)) is not None:
                    models.setdefault(value, []).append(outcome.model)
            if len(models) > 1:
                unequal[budget] = models
        return unequal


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
    ) -> None:
        for cutoff in k:
            check_count("k", cutoff)
        self.k, self.seed, self.min_rating = sorted(set(k)), seed, min_rating
        with redirect_stdout(sys.stderr):
            self._models = {
                text: build_model(text, factors=factors, seed=seed, threads=threads)
                for text in models
            }

    def run(self, split: Split, dataset: str) -> Comparison:
        """A model that fails is recorded with its error, and the others go on."""
        if split.test.n_users < FEW_USERS:
            logger.warning(
                "Only %s test users: differences between models may be noise.", split.test.n_users
            )
        outcomes = []
        for text, model in self._models.items():
            logger.info("Fitting %s", text)
            try:
                # Frameworks print as they please, and standard output is for results.
                with redirect_stdout(sys.stderr):
                    outcomes.append(self._run_model(text, model, split))
            except Exception as error:
                logger.debug("%s failed", text, exc_info=True)
                logger.error("%s failed: %s", text, describe_error(error))
                outcomes.append(Outcome(text, error=error))
        return Comparison(dataset, split, self.seed, self.k, outcomes)

    def _run_model(self, text: str, model: Recommender, split: Split) -> Outcome:
        start = time.perf_counter()
        model.fit(split.train, split.validation)
        seconds = time.perf_counter() - start
        lists = model.recommend(
            split.test_users, self.k[-1], unknown="skip", exclude=split.validation
        )
        result = evaluate(
            lists,
            split.train,
            split.test,
            self.k,
            validation=split.validation,
            min_rating=self.min_rating,
        )
        details = {"engine": "core"} | model.details
        return Outcome(
            text, model.effective_options(), details, result.summary, result.counts, seconds
        )


def describe_error(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"It needs the package {error.name}, which is not installed."
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
