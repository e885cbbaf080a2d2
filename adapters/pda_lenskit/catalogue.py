"""The scorers that `lenskit:Name` can name, and what LensKit does not say about them.

tests/adapters/sweep_lenskit.py checks these tables against the installed LensKit.
"""

import importlib
import inspect
from typing import Any, NamedTuple

from lenskit.pipeline import Component

import pda_lenskit
from pda_lenskit.config import offers
from pda_plugins.adapter import InputError, unknown_name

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
# These are ours whatever LensKit has. Any other name is LensKit's first.
OURS = {n: n for n in ("AutoPDA", "PD", "PDA", "PDG", "BPRMF", "UserKNN", "BiasedMF")}
OURS["BMF"] = "BiasedMF"

# The tables below go by a class's name without "Scorer".
_PREDICT_RATINGS = ("Bias", "BiasedMF", "BiasedSVD", "FlexMFExplicit", "FunkSVD")
NOT_PERSONALISED = ("Bias", "Pop", "TimeBoundedPopScore")
NOT_RANDOM = (*NOT_PERSONALISED, "Association", "EASE", "ItemKNN", "SLIM", "UserKNN")

# These score a query by its history alone, unless they have user_embeddings="prefer".
_SERVE_HISTORIES = ("BiasedMF", "EASE", "ImplicitMF", "ItemKNN")


class Delegate(NamedTuple):
    """Another library's class, to which a scorer hands the options that it does not know."""

    module: str
    name: str
    seed_key: str
    set_by_lenskit: tuple[str, ...]

    def defaults(self) -> dict[str, Any]:
        maker = getattr(importlib.import_module(self.module), self.name)
        parameters = inspect.signature(maker).parameters
        return {n: p.default for n, p in parameters.items() if n not in self.set_by_lenskit}


DELEGATES = {
    "ALS": Delegate("implicit.als", "AlternatingLeastSquares", "random_state", ("num_threads",)),
    "BPR": Delegate(
        "implicit.bpr", "BayesianPersonalizedRanking", "random_state", ("num_threads",)
    ),
    "HPF": Delegate("hpfrec", "HPF", "random_seed", ("k", "reindex", "step_size")),
}


def predicts_ratings(scorer: Any) -> bool:
    explicit = getattr(getattr(scorer, "config", None), "feedback", None) == "explicit"
    return explicit or type(scorer).__name__.removesuffix("Scorer") in _PREDICT_RATINGS


def serves_histories(scorer: Any) -> bool:
    prefers_trained = getattr(getattr(scorer, "config", None), "user_embeddings", None) == "prefer"
    return type(scorer).__name__.removesuffix("Scorer") in _SERVE_HISTORIES and not prefers_trained


def scorer_class(name: str) -> type[Any]:
    """LensKit's scorer of this name, with or without "Scorer", or a registered model."""
    if name in OURS:
        return getattr(pda_lenskit, OURS[name])
    found = stock_scorers(until=name)
    if name not in found and name in offers():
        return getattr(pda_lenskit, name)
    if name not in found:
        raise unknown_name("LensKit scorer", name, [*OURS, *found, *offers()])
    return _on_one_thread(found[name]) if name == "BPR" else found[name]


def stock_scorers(until: str = "") -> dict[str, type[Any]]:
    """LensKit's trainable scorers by name. Importing is slow, so it stops once `until` is found."""
    found: dict[str, type[Any]] = {}
    for module in _MODULES:
        try:
            package = importlib.import_module(f"lenskit.{module}")
        except ImportError as error:
            if until.lower().removesuffix("scorer") in _OPTIONAL.get(module, ()):
                raise InputError(f"lenskit:{until} needs another package: {error}") from error
            continue
        for own in dir(package):
            if own.endswith(("Scorer", "PopScore")) or own in DELEGATES:
                value = getattr(package, own)
                if issubclass(value, Component) and hasattr(value, "train"):
                    found |= {own: value, own.removesuffix("Scorer"): value}
        if until in found:
            break
    return found


def _on_one_thread(stock: Any) -> type[Any]:
    """The threads of implicit's BPR race to update the vectors, so no seed repeats their fit."""

    class BPR(stock):
        def _construct(self) -> Any:
            delegate = super()._construct()
            delegate.num_threads = 1
            return delegate

    return BPR
