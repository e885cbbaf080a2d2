"""Results as tables in a terminal."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.study.comparison import Comparison, Outcome, describe_error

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


def print_comparison(comparison: Comparison) -> None:
    print(f"{comparison.dataset}\n{comparison.split}\n")
    finished = comparison.finished
    if finished:
        for k in comparison.k:
            names = [f"{metric}@{k}" for metric in _HEADLINE]
            rows = ([o.model, *(figure(n, o.summary[n]) for n in names)] for o in finished)
            print_table([f"Top {k}", *_HEADLINE], rows)
        print(f"{_LEGEND}\n")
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
        elif amiss := _amiss(outcome.counts):
            print(f"{outcome.model}: {amiss}.")


def _training_row(outcome: Outcome) -> list[str]:
    details: dict[str, Any] = {"trials": 1} | outcome.details
    keys = ("engine", "factors", "epochs", "best_epoch", "trials", "forecast")
    cells = [str(details.get(key) or "-") for key in keys]
    return [outcome.model, *cells, f"{outcome.fit_seconds:.1f}"]


def print_evaluation(evaluation: Evaluation) -> None:
    print_table(("Metric", "Value"), ((n, figure(n, v)) for n, v in evaluation.summary.items()))
    amiss = _amiss(evaluation.counts) or "nothing amiss"
    print(f"{evaluation.counts['users']:,} users judged: {amiss}.")


def _amiss(counts: dict[str, float]) -> str:
    notes = [
        f"{count:,} {name.replace('_', ' ')}"
        for name, count in counts.items()
        if count and name not in ("users", "share_cut_in_tie")
    ]
    if (share := counts.get("share_cut_in_tie", 0)) >= 0.005:
        notes.append(f"{share:.0%} of the lists end inside a tie")
    return ", ".join(notes)
