"""Results as plain text."""

from collections.abc import Iterable, Sequence

import pandas as pd
from rich.cells import cell_len

from pda_plugins.report.costs import COSTS_LEGEND, cost_findings, costs_table
from pda_plugins.report.tables import (
    LEGEND,
    MARK,
    ShownTable,
    remarks,
    results_table,
    steps_table,
    training_table,
)
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.planning import Plan
from pda_plugins.study.store import Store


def table_text(table: ShownTable) -> str:
    """Aligned columns, never cut short, and an empty line."""
    rows = [list(table.cells.columns), *table.cells.to_numpy().tolist()]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (
            c + gap if n < table.left else gap + c
            for n, (c, gap) in enumerate(zip(row, gaps, strict=True))
        )
        lines.append("  ".join(cells).rstrip())
    lines.insert(1, "-" * (sum(widths) + 2 * len(widths) - 2))
    return "\n".join(lines) + "\n"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    print(table_text(ShownTable(pd.DataFrame(list(rows), columns=list(header)), left=left)))


def comparison_text(comparison: Comparison) -> str:
    parts = [f"{comparison.dataset}\n{comparison.split}\n"]
    if finished := comparison.finished:
        parts += [table_text(results_table(comparison, k)) for k in comparison.judging.k]
        seeds = len(finished[0].runs)
        notes = [LEGEND]
        if comparison.p_lower:
            notes.append(MARK)
        if seeds > 1:
            notes.append(f"Means over {seeds} seeds.")
        parts.append("\n".join(notes) + "\n")
        if (steps := steps_table(comparison)) is not None:
            parts.append(table_text(steps))
        if (costs := costs_table(comparison)) is not None:
            parts.append(table_text(costs))
            parts.append("\n".join([COSTS_LEGEND, *cost_findings(comparison)]) + "\n")
        if not finished[0].is_given:
            parts.append(table_text(training_table(comparison, with_seconds=True)))
    if lines := remarks(comparison):
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def plan_text(plan: Plan, store: Store | None) -> str:
    """What a run would do."""
    cells = pd.DataFrame(
        {"data": c.dataset, "label": c.variant.label, "stored": bool(store and store.has(c.key))}
        for c in plan.cells
    )
    counts, parts = cells.groupby(["data", "label"]).stored.agg(["size", "sum"]), []
    for name, variants in plan.variants.items():
        rows = [
            (
                v.label,
                f"{v.tuning.search} on {', '.join(v.tune)} by {v.tuning.metric}"
                if v.tuning
                else "-",
                *map(str, counts.loc[name, v.label]),
            )
            for v in variants
        ]
        table = ShownTable(
            pd.DataFrame(rows, columns=["Model", "tuning", "cells", "stored"]), left=2
        )
        parts.append(f"{name}\n{plan.split_notes[name][plan.seeds[0]][-1]}\n\n{table_text(table)}")
    seeds = ", ".join(map(str, plan.seeds))
    return "\n".join(
        [*parts, f"{len(cells):,} cells, {(~cells.stored).sum():,} to run. Seeds: {seeds}."]
    )
