"""The tables of a report, for the terminal, the page, CSV and LaTeX alike."""

import math
import re
from typing import Any, NamedTuple

import pandas as pd

from pda_plugins.evaluation.degeneracy import NEARLY_ALL
from pda_plugins.evaluation.significance import SIGNIFICANT
from pda_plugins.report.analysis import BIAS, Analysis
from pda_plugins.report.effects import Effect
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.outcomes import Outcome

_RECALLS = ("Recall", "Recall_new", "Recall_repeat", "Recall_new_users", "Recall_known_users")
_HEADLINE = (*_RECALLS, "NDCG", *BIAS, "APLT")
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ",
}  # fmt: skip
LEGEND = (
    "Accuracy: Recall, NDCG. Bias: higher ARP, PL (%), PopCorr and Gini mean more; higher "
    "Coverage and APLT, less."
)
MARK = (
    f"* Below the highest, by a one-sided Mann-Whitney U test over users (p < {SIGNIFICANT}) and "
    "beyond the noise of training."
)


class ShownTable(NamedTuple):
    """`cells` are text, as shown; `values` are the unrounded figures, where there are any.

    The first `left` columns are text, and align left.
    """

    cells: pd.DataFrame
    values: pd.DataFrame | None = None
    left: int = 1

    def to_latex(self) -> str:
        """A `tabular` for the package booktabs."""

        def line(cells: Any) -> str:
            escaped = (re.sub(".", lambda m: _LATEX.get(m[0], m[0]), c, flags=re.S) for c in cells)
            return " & ".join(escaped) + r" \\"

        columns = "l" * self.left + "r" * (self.cells.shape[1] - self.left)
        body = map(line, self.cells.to_numpy())
        head = (
            f"\\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(self.cells.columns),
            r"\midrule",
        )
        return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])


def figure(metric: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.1f}" if metric.startswith("PL") else f"{value:.4f}"


def results_table(comparison: Comparison, k: int) -> ShownTable:
    summaries = {outcome.label: outcome.pooled.summary for outcome in comparison.finished}
    values = pd.DataFrame(summaries).T.rename_axis("model")
    cells = {f"Top {k}": list(summaries)}
    for name, metric in {m: f"{m}@{k}" for m in _HEADLINE}.items() | {("RMSE", "RMSE")}:
        if metric in values:
            cells[name] = [figure(metric, value) for value in values[metric]]
            if metric in comparison.p_lower:
                lower = comparison.clearly_lower(metric)
                marks = ("*" if label in lower else " " for label in summaries)
                cells[name] = [cell + mark for cell, mark in zip(cells[name], marks, strict=True)]
    order = [name for name in (f"Top {k}", *_HEADLINE, "RMSE") if name in cells]
    at_k = [name for name in values if name.endswith(f"@{k}") or "@" not in name]
    return ShownTable(pd.DataFrame(cells)[order], values[at_k].reset_index())


def steps_table(comparison: Comparison) -> ShownTable | None:
    metric = f"Recall@{comparison.judging.k[0]}"
    values = comparison.by_step(metric)
    if values is None:
        return None
    cells = values.map(lambda value: figure(metric, value)).rename_axis(f"{metric} by step")
    return ShownTable(cells.reset_index(), values.reset_index())


def training_table(comparison: Comparison, with_seconds: bool = False) -> ShownTable:
    """Where folds or seeds differ, their range."""

    def span(outcome: Outcome, key: str) -> str:
        all_details = ({"trials": 1} | fit.details for fit in outcome.fits)
        found = sorted({details[key] for details in all_details if key in details})
        return "-".join(map(str, dict.fromkeys([found[0], found[-1]]))) if found else "-"

    keys = {"engine": "engine", "factors": "factors", "epochs": "epochs", "best": "best_epoch"}
    keys |= {"trials": "trials", "forecast": "forecast"}
    rows = []
    for outcome in comparison.finished:
        row = {"Training": outcome.label} | {name: span(outcome, key) for name, key in keys.items()}
        if with_seconds:
            row["fit s"] = f"{sum(fit.seconds['fit'] for fit in outcome.fits):.1f}"
        rows.append(row)
    return ShownTable(pd.DataFrame(rows), left=2)


def uncertainty_table(analysis: Analysis, metric: str) -> ShownTable:
    values, rows = analysis.uncertainty[metric], []
    for label, row in values.iterrows():
        compared = label != analysis.baseline and math.isfinite(row.change)
        change = f"{row.change:+.1f}% ({row.change_low:+.1f} to {row.change_high:+.1f})"
        p_value = "<0.001" if row.p_holm < 0.001 else f"{row.p_holm:.3f}"
        if math.isnan(row.p_holm):
            p_value = "-" if label == analysis.baseline else "needs seeds"
        rows.append(
            {
                metric: label,
                "mean": figure(metric, row["mean"]),
                "95% interval": f"{figure(metric, row.low)} to {figure(metric, row.high)}",
                "sd over seeds": figure(metric, row.seed_sd),
                "against baseline": change if compared else "-",
                "p (Holm)": p_value,
            }
        )
    return ShownTable(pd.DataFrame(rows), values.rename_axis("model").reset_index())


def effects_table(effects: list[Effect]) -> ShownTable:
    names = pd.DataFrame(
        {"Model": e.model, "option": e.option, "values": ", ".join(map(str, e.values))}
        for e in effects
    )
    largest = pd.DataFrame([effect.largest for effect in effects])
    shown = pd.DataFrame({m: [figure(m, value) for value in largest[m]] for m in largest})
    flips = list(map(_flips, effects))
    cells, values = (names.join(part).assign(flips=flips) for part in (shown, largest))
    return ShownTable(cells, values, left=3)


def _flips(effect: Effect) -> str:
    if not effect.flips:
        return "no"
    return f"in {len(effect.flips)} of {effect.n_pairs}" if effect.is_tested else "needs seeds"


def _count(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() else figure("", value)


def profile_table(profile: dict[str, float]) -> ShownTable:
    values = pd.DataFrame(
        {"Trait": [n.replace("_", " ") for n in profile], "Value": list(profile.values())}
    )
    return ShownTable(values.assign(Value=values["Value"].map(_count)), values)


def drift_table(drift: pd.DataFrame) -> ShownTable:
    values = drift.reset_index().set_axis(
        ["Stage", "rows", "drift from previous", "from first"], axis=1
    )
    return ShownTable(values.map(_count), values)


def amiss(counts: dict[str, float]) -> str:
    """What the evaluator counted as wrong with the lists or the data."""
    notes = [
        f"{count:,.0f} {name.replace('_', ' ')}"
        for name, count in counts.items()
        if count and name not in ("users", "fallback_lists") and not name.startswith("share_")
    ]
    if n_lists := counts.get("fallback_lists"):
        notes.append(f"{n_lists / counts['users']:.0%} of the lists are DecayPop's, as it had none")
    if (share := counts.get("share_cut_in_tie", 0)) >= 0.005:
        notes.append(f"{share:.0%} of the lists end inside a tie")
    return ", ".join(notes)


def remarks(comparison: Comparison) -> list[str]:
    """Degenerate models, unequal budgets, failures, and what is amiss in each model's lists."""
    lines = [f"{label} is degenerate: {why}." for label, why in comparison.degenerate.items()]
    lines += comparison.unequal_budgets()
    for outcome in comparison.outcomes:
        notes = dict.fromkeys(note for fit in outcome.fits for note in fit.record.notes)
        lines += [f"{outcome.label}: {note}" for note in notes]
        if outcome.failures:
            causes = dict.fromkeys(failure.cause for failure in outcome.failures.values())
            lines += [f"{outcome.label} failed: {cause}" for cause in causes]
            continue
        if note := amiss(outcome.pooled.counts):
            lines.append(f"{outcome.label}: {note}.")
        # Lists that were given to us may be meant to be MostPop's, so that is no fault in them.
        share = outcome.pooled.counts.get("share_as_mostpop", 0)
        if outcome.is_given and share >= NEARLY_ALL:
            lines.append(f"{outcome.label}: {share:.0%} of its recommendations are MostPop's.")
    return lines
