"""`lenskit:Name`: any LensKit scorer as one of our recommenders."""

import importlib
from typing import Any

import numpy as np
from lenskit.pipeline import Component
from lenskit.training import TrainingOptions
from pydantic import ValidationError

import pda_lenskit
from pda_lenskit.checks import check_keys, config_keys
from pda_lenskit.components import CoreScorer
from pda_lenskit.dataset import to_dataset
from pda_lenskit.scoring import LensKitScores
from pda_plugins import InputError, Interactions, Recommender
from pda_plugins.data.errors import unknown_name

# The modules that need another package, with their scorers.
_OPTIONAL = {
    "sklearn.svd": ("biasedsvd",),
    "sklearn.nmf": ("nmf",),
    "implicit": ("als", "bpr"),
    "hpf": ("hpf",),
    "graphs.lightgcn": ("lightgcn",),
}
_MODULES = (
    "basic",
    "basic.popularity",
    "knn",
    "knn.association",
    "als",
    "funksvd",
    "flexmf",
    *_OPTIONAL,
)
_OF_IMPLICIT = ("ALS", "BPR")  # which hand their options on to the library implicit
_OURS = {n: n for n in ("AutoPDA", "PD", "PDA", "PDG", "BPRMF", "UserKNN", "BiasedMF")}
_OURS["BMF"] = "BiasedMF"
_PREDICT_RATINGS = ("Bias", "BiasedMF", "BiasedSVD", "FlexMFExplicit", "FunkSVD")


def build(name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    return LensKitModel(name, options, **shared)


class LensKitModel(LensKitScores):
    """LensKit builds and trains the scorer, with its own defaults but for the shared options."""

    def __init__(
        self, name: str, settings: dict[str, Any], factors: int = 64, **options: Any
    ) -> None:
        super().__init__(**options)
        self._class = _scorer_class(name)
        self.personalised = name.removesuffix("Scorer") not in (
            "Pop",
            "Bias",
            "TimeBoundedPopScore",
        )
        known = config_keys(self._class)
        shared = {
            "embedding_size": factors,
            "threads": self.options.threads,
            "seed": self.options.seed,
        }
        if settings.keys() & {"features", "embedding_size_exp"}:  # its other names
            del shared["embedding_size"]
        self._settings = {key: value for key, value in shared.items() if key in known} | settings
        if name in _OF_IMPLICIT:
            self._settings = {"factors": factors, "random_state": self.options.seed} | settings
        elif not issubclass(self._class, CoreScorer):
            check_keys(self._class, settings.keys() - {"embedding_size_exp"})
        try:
            self._scorer = self._class(**self._settings)
        except ValidationError as error:
            first = error.errors()[0]
            where = f"{first['loc'][0]}={first['input']!r}" if first["loc"] else "..."
            raise InputError(f"lenskit:{name}({where}): {first['msg']}.") from None

    def effective_options(self) -> dict[str, Any]:
        return {n: value for n, value in self._scorer.dump_config().items() if n != "threads"}

    @property
    def predicts_ratings(self) -> bool:
        named = self._class.__name__.removesuffix("Scorer") in _PREDICT_RATINGS
        return named or getattr(self._scorer.config, "feedback", None) == "explicit"

    def chosen_options(self) -> dict[str, Any]:
        return {} if self._core is None else self._core.chosen_options()

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self._scorer = scorer = self._class(**self._settings)
        self._core = None
        if isinstance(scorer, CoreScorer) and getattr(scorer, "engine", "core") == "core":
            scorer.train_on_log(train, validation)
            self._core, self.details = scorer.core, scorer.core.details | self.details
            return
        if self.predicts_ratings and train.ratings is None:
            raise InputError(
                f"{self._class.__name__} predicts ratings, and the data has none. Name the column "
                "with --rating or, for a nearest-neighbour model, set feedback='implicit'."
            )
        if self._class.__name__ == "EASEScorer":
            self.check_dense("lenskit:EASE", "items", 8)
        scorer.train(to_dataset(train), TrainingOptions(rng=self.options.seed))
        self.use(scorer, np.arange(train.n_users), np.arange(train.n_items))
        config = self.effective_options()
        names = {"factors": "embedding_size", "epochs": "epochs", "max_epochs": "epochs"}
        self.details |= {ours: config[key] for ours, key in names.items() if key in config}
        self.details |= {key: config[key] for key in config.keys() & {"factors"}}
        self.details["engine"] = "lenskit"


def _scorer_class(name: str) -> type[Any]:
    """One of our wrappers, or else LensKit's scorer of this name, with or without "Scorer"."""
    if name in _OURS:
        return getattr(pda_lenskit, _OURS[name])
    found: dict[str, type[Any]] = {}
    for module in _MODULES:
        try:
            package = importlib.import_module(f"lenskit.{module}")
        except ImportError as error:
            if name.lower().removesuffix("scorer") in _OPTIONAL.get(module, ()):
                raise InputError(f"lenskit:{name} needs another package: {error}") from error
            continue
        for own in dir(package):
            if own.endswith(("Scorer", "PopScore")) or own in _OF_IMPLICIT:
                value = getattr(package, own)
                if issubclass(value, Component) and hasattr(value, "train"):
                    found |= {own: value, own.removesuffix("Scorer"): value}
        if name in found:
            return found[name]
    raise unknown_name("LensKit scorer", name, [*_OURS, *found])
