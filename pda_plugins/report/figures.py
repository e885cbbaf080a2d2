"""The figures. All are in shades of grey, and give each model a row, a panel or a number.

That keeps them legible in print and with thirty models, where lines in a legend would not be.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pda_plugins.evaluation.user_bias import USER_GROUPS
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.labelling import label_points

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # a name with $ in it stays text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "pda",
}
_WIDTH, _ROW = 9.4, 0.34  # inches


def blank(height: float) -> Figure:
    return Figure((_WIDTH, height), layout="constrained")


def numbered_names(labels: Sequence[str], width: int = 46, max_lines: int = 2) -> list[str]:
    """Numbered as in the results table, and wrapped."""
    numbered = (f"{number}. {label}" for number, label in enumerate(labels, 1))
    return [textwrap.fill(name, width, max_lines=max_lines, placeholder="…") for name in numbered]


def accuracy_against_bias(analysis: Analysis) -> Figure:
    figure, accuracy = blank(4.0), analysis.means[analysis.accuracy]
    panels = dict(zip(("PL", "Gini"), figure.subplots(1, 2, sharey=True), strict=True))
    bounds = analysis.uncertainty[str(analysis.accuracy)]
    for metric, axes in panels.items():
        bias = analysis.means[analysis.at(metric)]
        axes.vlines(bias, bounds.low, bounds.high, color="0.8", linewidth=1)
        axes.plot(bias, accuracy, "o", color="black", markersize=3.5)
        axes.set_xlabel(analysis.at(metric) + (" (%)" if metric == "PL" else ""))
        axes.margins(0.14)
        axes.xaxis.set_major_locator(MaxNLocator(5))
    panels["PL"].set_ylabel(analysis.accuracy)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for metric, axes in panels.items():
        points = np.column_stack([analysis.means[analysis.at(metric)], accuracy])
        label_points(axes, points, [str(n + 1) for n in range(len(points))], avoid=points)
    return figure


def recommendation_rate(analysis: Analysis) -> Figure:
    rates = 100 * analysis.means[[analysis.at(f"RecRate_{n}") for n in range(1, 11)]].to_numpy()
    figure, top = blank(0.7 + _ROW * len(rates)), max(np.nan_to_num(rates).max(), 1)
    axes = figure.subplots()
    axes.pcolormesh(rates, cmap="Greys", vmin=0, vmax=top, edgecolors="white")
    for (row, column), rate in np.ndenumerate(rates):
        shade = "white" if rate > 0.55 * top else "black"
        text = f"{rate:.0f}".replace("nan", "-")
        axes.text(
            column + 0.5, row + 0.5, text, ha="center", va="center", color=shade, in_layout=False
        )
    axes.set_xticks(np.arange(10) + 0.5, [str(n) for n in range(1, 11)])
    axes.set_yticks(np.arange(len(rates)) + 0.5, numbered_names(analysis.means.index))
    axes.set(xlabel="Item group, from the most popular", ylim=(len(rates), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def popularity_against_exposure(analysis: Analysis) -> Figure:
    columns = min(len(analysis.outcomes), 3 if len(analysis.outcomes) < 10 else 4)
    rows = -(-len(analysis.outcomes) // columns)
    figure = blank(0.5 + 1.9 * rows)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, name, outcome in zip(
        panels,
        numbered_names(analysis.means.index, 116 // columns, 3),
        analysis.outcomes.values(),
        strict=False,
    ):
        items = outcome.pooled.per_item
        # Pooling sums popularity over folds.
        points = np.column_stack(
            [items.popularity / len(outcome.runs[0].folds), items[analysis.at("recommended")]]
        )
        axes.plot(*np.unique(points, axis=0).T, ".", color="black", markersize=2, rasterized=True)
        axes.set_title(name, fontsize=8, y=1)
        axes.tick_params(labelbottom=True)
    panels[0].xaxis.set_major_locator(MaxNLocator(3))
    panels[0].yaxis.set_major_locator(MaxNLocator(3))
    for axes in panels[len(analysis.outcomes) :]:
        axes.remove()
    figure.supxlabel("Popularity: the share of training users who have the item", fontsize=9)
    figure.supylabel("Times recommended", fontsize=9)
    return figure


def bias_by_user_group(analysis: Analysis) -> Figure:
    n_models = len(analysis.means)
    figure = blank(1.1 + _ROW * n_models)
    axes = figure.subplots()
    for shift, group, marker, fill in zip(
        (-0.22, 0, 0.22), USER_GROUPS, "o^s", ("white", "0.55", "black"), strict=True
    ):
        change = 100 * analysis.means[analysis.at(f"DeltaGAP_{group}")]
        look: dict[str, Any] = {
            "markerfacecolor": fill,
            "markeredgecolor": "black",
            "markersize": 4.5,
        }
        axes.plot(change, np.arange(n_models) + shift, marker, label=f"{group} users", **look)
    for row in range(0, n_models, 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    axes.axvline(0, color="0.4", linewidth=0.8, zorder=1)
    axes.set_yticks(range(n_models), numbered_names(analysis.means.index))
    axes.set(xlabel="Change in popularity from profile to list (%)", ylim=(n_models - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def _two_lines(table: pd.DataFrame, xlabel: str, ylabel: str) -> tuple[Figure, Any]:
    figure = blank(2.9)
    axes = figure.subplots()
    for (name, values), style, fill in zip(
        table.items(), ("o-", "s--"), ("black", "white"), strict=True
    ):
        axes.plot(
            values.dropna(), style, color="black", markerfacecolor=fill, markersize=4, label=name
        )
    axes.set(xlabel=xlabel, ylabel=ylabel)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure, axes


def drift(table: pd.DataFrame) -> Figure:
    lines = {
        "from the previous stage": table.from_previous,
        "from the first stage": table.from_first,
    }
    figure, axes = _two_lines(pd.DataFrame(lines), "Stage", "Drift (nats)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylim(bottom=0)
    return figure


def rating_against_popularity(items: pd.DataFrame) -> Figure:
    """`items` is from `item_ratings`. Each point is a band of popularity."""
    bands = items.groupby(np.floor(2 * np.log2(items.users))).mean().set_index("users")
    lines = bands.set_axis(["all users", "the 20% largest profiles"], axis=1)
    figure, axes = _two_lines(lines, "Users of the item", "Items' mean rating")
    axes.set_xscale("log")
    # The usual labels of a log axis are mathematics, which STYLE turns off.
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("{x:g}" if lines.index.max() < 10 * lines.index.min() else "")
    return figure
