"""A study's unit of work: one model configuration, on one split, under one seed."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from typing import Any

from pda_plugins import plugins
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.record import FitRecord
from pda_plugins.study.curves import Curves, Question
from pda_plugins.study.definition import Range, Tuning
from pda_plugins.study.spec import build_model, parse_model

_LIBRARIES = ("pda-plugins", "numpy", "scipy", "pandas", "numba", "torch")


def content_key(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


_plugin_packages = cache(plugins.packages)


@cache
def _version(package: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=package)), None)


def versions(*others: str) -> dict[str, str]:
    """Of our libraries, the plugins and `others`, as far as they are installed."""
    packages = (*_LIBRARIES, *_plugin_packages(), *others)
    return {name: version for name in packages if (version := _version(name))}


@dataclass(frozen=True)
class Variant:
    """A row of the results. `model` is the user's text, and `options` come on top of it.

    `code` is a hash of the source code behind it.
    """

    label: str
    model: str
    options: dict[str, Any] = field(default_factory=dict)
    tune: dict[str, list[Any] | Range] = field(default_factory=dict)
    tuning: Tuning | None = None
    code: str = ""

    def versions(self) -> dict[str, str]:
        """Of the installed packages that its results depend on."""
        prefix = parse_model(self.model).innermost.framework
        framework = [] if prefix is None else [plugins.lookup("framework", prefix).package]
        return versions(*framework, "optuna") if self.tune else versions(*framework)

    @property
    def fixes_seed(self) -> bool:
        """Whether it names a seed of its own, and so trains alike under all of the study's."""
        names = [name for layer in parse_model(self.model).layers for name in layer.options]
        names += [*self.options, *self.tune]
        return any(name.rpartition(".")[2] in ("seed", "random_state") for name in names)


@dataclass(frozen=True)
class ListRules:
    """How lists are made and judged, for all models alike."""

    k: tuple[int, ...] = (20,)
    ties: str = "random"
    min_rating: float | None = None


@dataclass(frozen=True)
class Cell:
    """`split` is a position among the splits of the data whose identity hashes to `data_key`."""

    dataset: str
    data_key: str
    split: int
    fold: int | None
    seed: int
    variant: Variant
    factors: int
    judging: ListRules
    versions: dict[str, str]
    frontier: Question | None = None

    @cached_property
    def key(self) -> str:
        """A hash of all that decides the result, and of no name."""
        variant = self.variant
        spec = parse_model(variant.model)
        model = [spec.framework, spec.name, spec.options | variant.options, self.factors]
        tuning = [list(variant.tune.items()), variant.tuning]
        rows = [self.data_key, self.split, self.seed]
        judging = [self.judging, self.frontier]
        return content_key([rows, model, tuning, judging, self.versions, variant.code])

    def build(
        self,
        options: dict[str, Any] | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Recommender:
        shared = {"factors": self.factors, "seed": self.seed, "threads": threads}
        own = self.variant.options | (options or {})
        return build_model(self.variant.model, own, progress=progress, **shared)

    def __str__(self) -> str:
        fold = "" if self.fold is None else f", fold {self.fold}"
        return f"{self.variant.label} on {self.dataset}{fold}, seed {self.seed}"


@dataclass(frozen=True)
class Fit:
    """A finished cell. `seconds` holds the time of fitting, ranking and evaluating.

    `details` is the model's record as plain values. A replay has each step's summary in `steps`.
    `curves` are there if the study asked for a frontier.
    """

    options: dict[str, Any]
    details: dict[str, Any]
    evaluation: Evaluation
    seconds: dict[str, float]
    steps: dict[str, dict[str, float]] = field(default_factory=dict)
    curves: Curves | None = None

    @cached_property
    def record(self) -> FitRecord:
        return FitRecord.from_details(self.details)


@dataclass(frozen=True)
class Failure:
    cause: str
    is_mistake: bool = False  # the user's, and not a fault of a program
