"""The results of several models on the same splits."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from pda_plugins.data.errors import InputError
from pda_plugins.data.splits import Split
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.evaluation.pooling import pool
from pda_plugins.evaluation.significance import lower_than_highest
from pda_plugins.study.spec import parse_model


@dataclass(frozen=True)
class Fit:
    """One model on one split."""

    details: dict[str, Any]
    evaluation: Evaluation
    seconds: float


@dataclass(frozen=True)
class Outcome:
    """One model's fits, or the `error` that stopped it. `model` is the text that named it."""

    model: str
    options: dict[str, Any] = field(default_factory=dict)
    fits: list[Fit] = field(default_factory=list)
    error: Exception | None = None

    @cached_property
    def pooled(self) -> Evaluation:
        return pool([fit.evaluation for fit in self.fits])

    @property
    def details(self) -> dict[str, Any]:
        """The details on which all fits agree."""
        first, *others = (fit.details for fit in self.fits)
        return {n: v for n, v in first.items() if all(other.get(n) == v for other in others)}

    @property
    def label(self) -> str:
        """The name for tables, which says so if the core stood in for a framework."""
        stood_in = parse_model(self.model).framework and self.details["engine"] == "core"
        return f"{self.model} [core]" if stood_in else self.model


@dataclass(frozen=True)
class Comparison:
    dataset: str
    splits: list[Split]
    seed: int
    k: list[int]
    ties: str
    outcomes: list[Outcome]

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.error is None]

    @cached_property
    def p_lower(self) -> dict[str, dict[str, float]]:
        """By metric and model: the p-value that its ARP or PL is below the highest model's."""
        results = {outcome.model: outcome.pooled for outcome in self.finished}
        names = [f"{metric}@{k}" for metric in ("ARP", "PL") for k in self.k if len(results) > 1]
        return {name: lower_than_highest(results, name) for name in names}

    def to_frame(self) -> pd.DataFrame:
        """The results in long form, a row per model, fold and metric."""
        rows = []
        for outcome in self.finished:
            parts: list[tuple[Any, str, dict[str, Any], Evaluation]] = [
                (split.fold, repr(split), fit.details, fit.evaluation)
                for split, fit in zip(self.splits, outcome.fits, strict=True)
                if split.fold is not None
            ]
            parts.append(("all", describe_splits(self.splits), outcome.details, outcome.pooled))
            for fold, split, details, evaluation in parts:
                p_lower = self.p_lower if fold == "all" else {}
                rows += [
                    {
                        "dataset": self.dataset,
                        "model": outcome.model,
                        "options": json.dumps(outcome.options, default=str),
                        "engine": details["engine"],
                        "fold": fold,
                        "seed": outcome.options.get("seed", self.seed),
                        "metric": metric,
                        "value": value,
                        "p_lower": p_lower.get(metric, {}).get(outcome.model, math.nan),
                        "split": split,
                        "details": json.dumps({"ties": self.ties} | details | evaluation.counts),
                    }
                    for metric, value in evaluation.summary.items()
                ]
        return pd.DataFrame(rows)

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


def describe_splits(splits: Sequence[Split]) -> str:
    first = splits[0]
    if len(splits) == 1:
        return repr(first)
    return (
        f"{len(splits)} {first.description}: {len(first.train) + len(first.test):,} rows, "
        f"{sum(split.test.n_users for split in splits):,} test users in all. "
        f"Dropped rows: {first.dropped.get('repeated', 0):,} repeated."
    )


def describe_error(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"It needs the package {error.name}, which is not installed."
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
