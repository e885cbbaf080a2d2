"""The results of several models on one data set."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from pda_plugins.data.interactions import Interactions
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.evaluation.pooling import average, pool
from pda_plugins.evaluation.significance import lower_than_highest
from pda_plugins.study.cells import Failure, Fit, Judging, Variant
from pda_plugins.study.spec import parse_model


def _shared(mappings: list[dict[str, Any]]) -> dict[str, Any]:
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
        return _shared([fit.details for fit in self.fits])

    @cached_property
    def options(self) -> dict[str, Any]:
        """Those on which all fits agree."""
        return _shared([fit.options for fit in self.fits])

    @cached_property
    def family(self) -> str:
        """The model without its options; empty for lists that were given to us."""
        return parse_model(self.variant.model).family if self.fits and self.details else ""

    @property
    def label(self) -> str:
        """The name for tables, which says so if the core stood in for a framework."""
        stood_in = ":" in self.family and self.details.get("engine") == "core"
        return self.variant.label + " [core]" * stood_in


@dataclass(frozen=True)
class Comparison:
    """`split` describes the first seed's split, and `source` how the rows were read and split."""

    dataset: str
    log: Interactions
    split: str = ""
    outcomes: list[Outcome] = field(default_factory=list)
    judging: Judging = field(default_factory=Judging)
    baseline: str | None = None
    source: dict[str, Any] = field(default_factory=dict)

    @property
    def finished(self) -> list[Outcome]:
        """Those with every cell. A mean over only some folds or seeds would not compare."""
        return [outcome for outcome in self.outcomes if not outcome.failures]

    @cached_property
    def p_lower(self) -> dict[str, dict[str, float]]:
        """By metric and label: the p-value that its ARP or PL is below the highest model's."""
        results = {outcome.label: outcome.pooled for outcome in self.finished}
        names = [f"{m}@{k}" for m in ("ARP", "PL") for k in self.judging.k if len(results) > 1]
        return {name: lower_than_highest(results, name) for name in names}

    def result_rows(self) -> Iterator[dict[str, Any]]:
        """The results in long form: a row per model, seed, fold and metric."""
        for outcome in self.outcomes:
            for run in outcome.runs:
                for fold, split, fit in run.folds:
                    if fold is not None:
                        yield from self._rows(outcome, run.seed, fold, split, [fit], fit.evaluation)
                if all(seed != run.seed for seed, _ in outcome.failures):
                    yield from self._rows(outcome, run.seed, "all", run.split, run.fits, run.pooled)

    def _rows(
        self,
        outcome: Outcome,
        seed: int,
        fold: Any,
        split: str,
        fits: list[Fit],
        result: Evaluation,
    ) -> Iterator[dict[str, Any]]:
        details = _shared([fit.details for fit in fits])
        details.pop("trial_values", None)
        head = {
            "dataset": self.dataset,
            "model": outcome.variant.model,
            "options": json.dumps(_shared([fit.options for fit in fits])),
            "engine": details.get("engine"),
            "fold": fold,
            "seed": seed,
        }
        tail = {
            "label": outcome.label,
            "split": split,
            "details": json.dumps({"ties": self.judging.ties} | details | result.counts),
        }
        p_lower = self.p_lower if fold == "all" else {}
        for metric, value in result.summary.items():
            p_value = p_lower.get(metric, {}).get(outcome.label, math.nan)
            yield head | {"metric": metric, "value": value, "p_lower": p_value} | tail

    def failure_rows(self) -> Iterator[dict[str, Any]]:
        for outcome in self.outcomes:
            for (seed, fold), failure in outcome.failures.items():
                where = {"dataset": self.dataset, "label": outcome.label, "fold": fold or "all"}
                yield where | {
                    "seed": seed,
                    "cause": failure.cause,
                    "is_mistake": failure.is_mistake,
                }

    def unequal_budgets(self) -> list[str]:
        """A sentence for each of factors, epoch limits and tuning trials that differs."""
        sentences = []
        names = {"factors": "factors", "max_epochs": "epoch limits", "trials": "tuning trials"}
        for budget, name in names.items():
            labels: dict[Any, list[str]] = {}
            for outcome in self.finished:
                if value := ({"trials": 1} | outcome.details).get(budget):
                    labels.setdefault(value, []).append(outcome.label)
            if len(labels) > 1:
                common = max(labels, key=lambda value: len(labels[value]))
                others = (f"{v} for {', '.join(own)}" for v, own in labels.items() if v != common)
                sentences.append(f"Unequal {name}: {'; '.join(others)}; {common} for the rest.")
        return sentences

    def users(self, metric: str) -> pd.DataFrame:
        """Every seed's values of a per-user metric: a row per user and seed, a column per label."""
        columns = {}
        for outcome in self.finished:
            tables = [run.pooled.per_user for run in outcome.runs]
            if metric in tables[0]:
                columns[outcome.label] = pd.concat(tables).set_index("user")[metric]
        # Models on one split have the same users in the same order, unless lists were given to us.
        users = next(iter(columns.values())).index
        if all(column.index.equals(users) for column in columns.values()):
            return pd.DataFrame({label: c.to_numpy() for label, c in columns.items()}, users)
        return pd.DataFrame(columns)
