"""Results as tables in a terminal."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.evaluation.significance import SIGNIFICANT
from pda_plugins.study.comparison import Comparison, Outcome, describe_error, describe_splits

_HEADLINE = ("Recall", "NDCG", "ARP", "PL", "PopCorr", "Coverage", "Gini", "APLT")
_LEGEND = (
    "Accuracy: Recall, NDCG. Bias: higher ARP, PL (%), PopCorr and Gini mean more; higher "
    "Coverage and APLT, less."
)
_BUDGETS = {"factors": "factors", "max_epochs": "epoch limits", "trials": "tuning trials"}


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """Print cells as plain text, never cut short. The first `left` columns align left."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    for n, name in enumerate(header):
        table.add_column(Text(name), justify="left" if n < left else "right", no_wrap=True)
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=10_000).print(table)
    print()


def figure(metric: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.1f}" if metric.startswith("PL") else f"{value:.4f}"


def marked_figure(comparison: Comparison, outcome: Outcome, metric: str) -> str:
    """The pooled figure, with an asterisk if it is significantly below the highest."""
    text = figure(metric, outcome.pooled.summary.get(metric, math.nan))
    if metric not in comparison.p_lower:
        return text
    return text + ("*" if comparison.p_lower[metric][outcome.model] < SIGNIFICANT else " ")


def print_comparison(comparison: Comparison) -> None:
    print(f"{comparison.dataset}\n{describe_splits(comparison.splits)}\n")
    finished = comparison.finished
    if finished:
        rated = ["RMSE"] * any("RMSE" in outcome.pooled.summary for outcome in finished)
        for k in comparison.k:
            names = [*(f"{metric}@{k}" for metric in _HEADLINE), *rated]
            rows = ([o.label, *(marked_figure(comparison, o, n) for n in names)] for o in finished)
            print_table([f"Top {k}", *_HEADLINE, *rated], rows)
        print(_LEGEND)
        if comparison.p_lower:
            print(f"* Below the highest (one-sided Mann-Whitney U over users, p < {SIGNIFICANT}).")
        print()
        header = ("Training", "engine", "factors", "epochs", "best", "trials", "forecast", "fit s")
        print_table(header, map(_training_row, finished), left=2)
    for budget, models in comparison.unequal_budgets().items():
        common = max(models, key=lambda value: len(models[value]))
        others = (
            f"{value} for {', '.join(names)}" for value, names in models.items() if value != common
        )
        print(f"Unequal {_BUDGETS[budget]}: {'; '.join(others)}; {common} for the rest.")
    for outcome in comparison.outcomes:
        if outcome.error is not None:
            print(f"{outcome.model} failed: {describe_error(outcome.error)}")
        elif amiss := _amiss(outcome.pooled.counts):
            print(f"{outcome.label}: {amiss}.")


def _training_row(outcome: Outcome) -> list[str]:
    details: dict[str, Any] = {"trials": 1} | outcome.details
    keys = ("engine", "factors", "epochs", "best_epoch", "trials", "forecast")
    cells = [str(details.get(key) or "-") for key in keys]
    return [outcome.label, *cells, f"{sum(fit.seconds for fit in outcome.fits):.1f}"]


def print_evaluation(evaluation: Evaluation) -> None:
    print_table(("Metric", "Value"), ((n, figure(n, v)) for n, v in evaluation.summary.items()))
    amiss = _amiss(evaluation.counts) or "nothing amiss"
    print(f"{evaluation.counts['users']:,} users judged: {amiss}.")


def print_profile(profile: dict[str, float], drift: pd.DataFrame | None) -> None:
    def show(value: float) -> str:
        return f"{value:,.0f}" if float(value).is_integer() else figure("", value)

    print_table(("Trait", "Value"), ((n.replace("_", " "), show(v)) for n, v in profile.items()))
    if drift is not None:
        header = ("Stage", "rows", "drift from previous", "from first")
        print_table(header, (list(map(show, row)) for row in drift.to_numpy()))
        print("Drift is the Jensen-Shannon divergence of item counts, from 0 to 0.693.")


def _amiss(counts: dict[str, float]) -> str:
    notes = [
        f"{count:,} {name.replace('_', ' ')}"
        for name, count in counts.items()
        if count and name not in ("users", "share_cut_in_tie")
    ]
    if (share := counts.get("share_cut_in_tie", 0)) >= 0.005:
        notes.append(f"{share:.0%} of the lists end inside a tie")
    return ", ".join(notes)
