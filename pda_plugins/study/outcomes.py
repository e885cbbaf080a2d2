"""One model's results on one data set, over seeds and folds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.evaluation.pooling import average, pool
from pda_plugins.models.contract.record import FitRecord
from pda_plugins.study.cells import Failure, Fit, Variant
from pda_plugins.study.spec import parse_model


def agreed(mappings: list[dict[str, Any]]) -> dict[str, Any]:
    """The entries that all the mappings have alike."""
    first, *others = mappings
    return {name: v for name, v in first.items() if all(other.get(name) == v for other in others)}


@dataclass(frozen=True)
class Run:
    """One seed's fits: for each fold its number, a note on its split, and the fit."""

    seed: int
    split: str
    folds: list[tuple[int | None, str, Fit]] = field(default_factory=list)

    @property
    def fits(self) -> list[Fit]:
        return [fit for _, _, fit in self.folds]

    @cached_property
    def pooled(self) -> Evaluation:
        return pool([fit.evaluation for fit in self.fits])


@dataclass(frozen=True)
class Outcome:
    """One model configuration's runs, and its `failures` by seed and fold."""

    variant: Variant
    runs: list[Run]
    failures: dict[tuple[int, int | None], Failure] = field(default_factory=dict)

    @property
    def fits(self) -> list[Fit]:
        return [fit for run in self.runs for fit in run.fits]

    @cached_property
    def pooled(self) -> Evaluation:
        """Over folds, and then the mean over seeds."""
        return average([run.pooled for run in self.runs])

    @cached_property
    def details(self) -> dict[str, Any]:
        """Those on which all fits agree."""
        return agreed([fit.details for fit in self.fits])

    @cached_property
    def record(self) -> FitRecord:
        """What all fits agree on."""
        return FitRecord.from_details(self.details)

    @property
    def is_given(self) -> bool:
        """Whether these are lists that were given to us, with no model behind them to ask."""
        return self.fits[0].record.engine is None

    @cached_property
    def options(self) -> dict[str, Any]:
        """Those on which all fits agree."""
        return agreed([fit.options for fit in self.fits])

    @cached_property
    def family(self) -> str:
        """The model without its options; empty for lists that were given to us."""
        return parse_model(self.variant.model).family if self.fits and not self.is_given else ""

    @property
    def label(self) -> str:
        """The name for tables, which says so if the core stood in for a framework."""
        stood_in = ":" in self.family and self.record.engine == "core"
        return f"{self.variant.label} [core]" if stood_in else self.variant.label

    @property
    def depends_on_seed(self) -> bool:
        """Lists that were given to us may, for all we know."""
        return self.record.depends_on_seed is not False

    @property
    def shows_training_noise(self) -> bool:
        """Whether its runs tell how far its figures vary from one training to the next."""
        return not self.depends_on_seed or (len(self.runs) > 1 and not self.variant.fixes_seed)
