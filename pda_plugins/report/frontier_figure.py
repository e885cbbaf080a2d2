"""Accuracy against a bias metric: a panel for each model, and a labelled curve for each method."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pda_plugins.data.arrays import Array
from pda_plugins.report.figures import blank, numbered_names
from pda_plugins.report.labelling import label_points
from pda_plugins.study.costs import Costs
from pda_plugins.study.curves import ADJUSTED, EXPONENT, PRICES

# By method: its marker and line, their shade, and the marker as a character for its label.
_LOOKS = {
    PRICES: ("o-", "black", "●"),
    EXPONENT: ("s--", "0.25", "■"),
    ADJUSTED: ("D--", "0.25", "◆"),
    "XQuAD": ("^-", "0.55", "▲"),
    "PopularityCompensation": ("v:", "0.25", "▼"),
    "CalibratedPopularity": ("x-.", "0.45", "✕"),
}


def frontiers(all_costs: Mapping[str, Costs]) -> Figure:
    columns = min(len(all_costs), 2)
    rows = -(-len(all_costs) // columns)
    figure = blank(4.6 if columns == 1 else 0.3 + 3.4 * rows)
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    names = numbered_names(list(all_costs), 120 // columns)
    drawn = [
        (axes, _draw(axes, name, costs))
        for axes, name, costs in zip(panels, names, all_costs.values(), strict=False)
    ]
    for axes in panels[len(all_costs) :]:
        axes.remove()
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for axes, curves in drawn:
        ends = np.array([curve[-1] for curve in curves.values()])
        along = [np.linspace(curve[:-1], curve[1:], 16).reshape(-1, 2) for curve in curves.values()]
        labels = [f"{method} ({_LOOKS[method][2]})" for method in curves]
        label_points(axes, ends, labels, np.concatenate([ends, *along]))
    return figure


def _draw(axes: Any, name: str, costs: Costs) -> dict[str, Array]:
    """Draw one model's panel, and give each method's curve as rows of bias and recall."""
    question, curves = costs.question, {}
    for method in costs.methods:
        points = costs.points[costs.points["method"] == method]
        curve = points[[question.metric, question.recall]].dropna().to_numpy()
        curve = curves[method] = _until_it_turns(curve, costs.budget.sign)
        style, shade, _ = _LOOKS[method]
        width = 1.8 if method == PRICES else 1.0
        axes.plot(*curve.T, style, color=shade, linewidth=width, markersize=3.5)
    axes.plot(*curve[0], "o", color="black", markerfacecolor="white", markersize=7)
    axes.axvline(costs.budget.bound, color="0.8", linewidth=0.8, zorder=0)
    unit = " (%)" if question.name.startswith("PL") else ""
    axes.set(xlabel=question.metric + unit, ylabel=question.recall)
    axes.set_title(name, fontsize=9, loc="left")
    axes.margins(0.07, 0.12)
    axes.set_ylim(bottom=max(axes.get_ylim()[0], 0))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return curves


def _until_it_turns(curve: Array, sign: int) -> Array:
    """Past its least biased point a method only loses. One that never helps is shown whole."""
    least_biased = np.argmax(sign * curve[:, 0])
    return curve[: least_biased + 1] if least_biased else curve
