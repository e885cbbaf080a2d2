"""The results of several models on one data set."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from pda_plugins.data.interactions import Interactions
from pda_plugins.evaluation.degeneracy import degeneracy
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.evaluation.significance import SIGNIFICANT, lower_than_highest
from pda_plugins.evaluation.uncertainty import Sample
from pda_plugins.study.cells import Fit, ListRules
from pda_plugins.study.costs import Costs
from pda_plugins.study.curves import Question
from pda_plugins.study.evidence import Verdict, compare, sample_of
from pda_plugins.study.outcomes import Outcome, agreed


@dataclass(frozen=True)
class Comparison:
    """`split` describes the first seed's split, and `source` how the rows were read and split."""

    dataset: str
    log: Interactions
    split: str = ""
    outcomes: list[Outcome] = field(default_factory=list)
    judging: ListRules = field(default_factory=ListRules)
    baseline: str | None = None
    source: dict[str, Any] = field(default_factory=dict)
    frontier: Question | None = None
    _samples: dict[str, Sample] = field(default_factory=dict, init=False, repr=False)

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

    @cached_property
    def degenerate(self) -> dict[str, str]:
        """By label: why a model's lists say nothing about it, so that it stands in no ranking."""
        k = self.judging.k[-1]
        reasons = {
            outcome.label: degeneracy(outcome.pooled, k, bool(outcome.record.personalised))
            for outcome in self.finished
        }
        return {label: reason for label, reason in reasons.items() if reason}

    @cached_property
    def costs(self) -> dict[str, Costs]:
        """By label: what a budget costs each finished model, if a frontier was asked for."""
        if self.frontier is None:
            return {}
        return {outcome.label: Costs(outcome, self.frontier) for outcome in self.finished}

    def sample(self, metric: str) -> Sample:
        """The finished models' values of a metric that each user has."""
        if metric not in self._samples:
            self._samples[metric] = sample_of(self.finished, metric)
        return self._samples[metric]

    def gaps(self, metric: str, against: str) -> pd.DataFrame:
        """For each other model, the `verdict` on its gap to this one, and the p-value `p`."""
        return compare(self.sample(metric), self.finished, against)

    def clearly_lower(self, metric: str) -> list[str]:
        """The models whose ARP or PL is below the highest, also by the noise of training."""
        figures = pd.Series({o.label: o.pooled.summary[metric] for o in self.finished}).dropna()
        if figures.empty:
            return []
        verdicts = self.gaps(metric, figures.idxmax())["verdict"]
        return [
            label
            for label, verdict in verdicts.items()
            if verdict is Verdict.CLEAR
            and self.p_lower[metric][label] < SIGNIFICANT
            and label not in self.degenerate
        ]

    def by_step(self, metric: str) -> pd.DataFrame | None:
        """Models x steps, as means over the seeds; None unless the split is replay or rolling."""
        is_rolling = self.source.get("split", {}).get("kind") == "rolling"
        figures = []
        for outcome in self.finished:
            for fold, _, fit in (entry for run in outcome.runs for entry in run.folds):
                steps = {str(fold): fit.evaluation.summary} if is_rolling else fit.steps
                figures += [(outcome.label, step, own[metric]) for step, own in steps.items()]
        if not figures:
            return None
        table = pd.DataFrame(figures, columns=["model", "step", "value"])
        return table.pivot_table("value", "model", "step", sort=False)

    def result_rows(self) -> Iterator[dict[str, Any]]:
        """The results in long form: a row per model, seed, fold and metric."""
        for outcome in self.outcomes:
            for run in outcome.runs:
                for fold, split, fit in run.folds:
                    if fold is not None:
                        yield from self._rows(outcome, run.seed, fold, split, [fit], fit.evaluation)
                    for step, summary in fit.steps.items():
                        result = replace(fit.evaluation, summary=summary, counts={})
                        yield from self._rows(outcome, run.seed, int(step), split, [fit], result)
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
        details = agreed([fit.details for fit in fits])
        details.pop("trial_values", None)
        head = {
            "dataset": self.dataset,
            "model": outcome.variant.model,
            "options": json.dumps(agreed([fit.options for fit in fits])),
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

    def frontier_rows(self) -> Iterator[dict[str, Any]]:
        """A row per model, seed, fold, method and setting."""
        for outcome in self.outcomes:
            for run in outcome.runs:
                for fold, _, fit in run.folds:
                    if fit.curves is None:
                        continue
                    where = {"dataset": self.dataset, "label": outcome.label}
                    head = where | {"fold": fold or "all", "seed": run.seed}
                    yield from (head | point for point in fit.curves.table.to_dict("records"))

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
                value = getattr(outcome.record, budget)
                if budget == "trials":
                    value = value or 1
                if value:
                    labels.setdefault(value, []).append(outcome.label)
            if len(labels) > 1:
                common = max(labels, key=lambda value: len(labels[value]))
                others = (f"{v} for {', '.join(own)}" for v, own in labels.items() if v != common)
                sentences.append(f"Unequal {name}: {'; '.join(others)}; {common} for the rest.")
        return sentences
