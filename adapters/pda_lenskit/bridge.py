"""`lenskit:Name`: any LensKit scorer as one of our recommenders."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np
from lenskit.training import TrainingOptions
from pydantic import ValidationError

from pda_lenskit import catalogue
from pda_lenskit.checks import check_keys, config_keys
from pda_lenskit.dataset import to_dataset
from pda_lenskit.scorer import CoreScorer
from pda_lenskit.scoring import LensKitScores
from pda_plugins.adapter import InputError, Interactions, Recommender, build_model, seeded_globally

_FACTOR_KEYS = ("embedding_size", "factors")
_EPOCH_KEYS = ("epochs", "iterations")
_EPOCH_LIMIT_KEYS = ("max_iter", "max_iters", "maxiter")  # of solvers that may converge sooner


def build(name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    offer = getattr(catalogue.scorer_class(name), "offer", None)
    if offer is not None and offer.wraps:
        return build_model(*offer.as_core_text(options), **shared)
    return LensKitModel(name, options, **shared)


class LensKitModel(LensKitScores):
    """LensKit builds and trains the scorer, with its own defaults but for the shared options."""

    def __init__(
        self, name: str, settings: dict[str, Any], factors: int = 64, **options: Any
    ) -> None:
        super().__init__(**options)
        settings = self.keep_recipe(name, settings, factors)
        self._name, self._class = name, catalogue.scorer_class(name)
        self._kind = self._class.__name__.removesuffix("Scorer")
        self.personalised = self._kind not in catalogue.NOT_PERSONALISED
        self.depends_on_seed = self._kind not in catalogue.NOT_RANDOM
        self._delegate = catalogue.DELEGATES.get(self._kind)
        self._delegate_defaults = self._delegate.defaults() if self._delegate else {}
        if not issubclass(self._class, CoreScorer):
            check_keys(self._class, settings, self._delegate_defaults)
        self._settings = self._shared_settings(factors, settings) | settings
        self._scorer = scorer = self._new_scorer()
        self.uses_validation = False  # LensKit's training takes none
        if isinstance(scorer, CoreScorer) and getattr(scorer, "engine", "core") == "core":
            self.option_names = scorer.offer.keys
            self.use_core(scorer.new_core())

    def _shared_settings(self, factors: int, settings: dict[str, Any]) -> dict[str, Any]:
        """The comparison's options that this scorer has, unless set under any of their names."""
        shared: dict[str, Any] = dict.fromkeys(_FACTOR_KEYS, factors)
        shared["threads"] = self.options.threads
        shared[self._delegate.seed_key if self._delegate else "seed"] = self.options.seed
        if self.options.repeats is not None:
            shared["repeats"] = self.options.repeats
        if self._kind == "HPF":
            shared["random_seed"] += 1  # its library takes 0 for no seed
        fields = {key: key for key in self._delegate_defaults} | config_keys(self._class)
        taken = {fields.get(key) for key in settings}
        return {key: value for key, value in shared.items() if key in fields and key not in taken}

    def _new_scorer(self) -> Any:
        try:
            return self._class(**self._settings)
        except ValidationError as error:
            first = error.errors()[0]
            where = f"{first['loc'][0]}={first['input']!r}" if first["loc"] else "..."
            raise InputError(f"lenskit:{self._name}({where}): {first['msg']}.") from None

    def effective_options(self) -> dict[str, Any]:
        options = self._delegate_defaults | self._scorer.dump_config()
        if isinstance(self._scorer, CoreScorer):
            options = dict(self._scorer.config) | options  # a dump leaves some defaults out
        elif self.depends_on_seed and self._delegate is None:
            options["seed"] = self.options.seed
        options.pop("threads", None)
        return options

    @property
    def predicts_ratings(self) -> bool:
        return super().predicts_ratings or catalogue.predicts_ratings(self._scorer)

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self._scorer = scorer = self._new_scorer()
        if self._core is not None:
            scorer.train_on_log(self.log, validation)
            self.use_core(scorer.core)
            return
        if self.predicts_ratings and train.ratings is None:
            raise InputError(
                f"{self._class.__name__} predicts ratings, and the data has none. Name the column "
                "with --rating or, for a nearest-neighbour model, set feedback='implicit'."
            )
        if self._kind == "EASE":
            self.check_dense("lenskit:EASE", "items", 8)
        if isinstance(scorer, CoreScorer) and not self.predicts_ratings:
            train = replace(train, ratings=None)  # so that it keeps zeros that the user has kept
        data = to_dataset(train)
        try:
            # NMF and BiasedSVD draw from NumPy's global generator, and LightGCN from torch's.
            with seeded_globally(self.options.seed), redirect_stdout(sys.stderr):
                scorer.train(data, TrainingOptions(rng=self.options.seed))
        except ValueError as error:
            raise InputError(f"lenskit:{self._name} cannot be trained: {error}") from error
        self.use(scorer, np.arange(train.n_users), np.arange(train.n_items))
        self._record_budget()

    def _record_budget(self) -> None:
        self.record.engine = "lenskit"
        for key, value in self.effective_options().items():
            if key in _FACTOR_KEYS:
                self.record.factors = value
            elif key in _EPOCH_KEYS:
                self.record.epochs = self.record.max_epochs = value
            elif key in _EPOCH_LIMIT_KEYS:
                self.record.max_epochs = value
