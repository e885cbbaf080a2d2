"""Figures 4 to 6 of Zhang et al. (2021), from our results."""

import pandas as pd
from matplotlib.figure import Figure

from pda_plugins.report.analysis import Analysis
from pda_plugins.report.figures import blank
from pda_plugins.report.paper_tables import DECONFOUNDING
from pda_plugins.study.paper import SUBSTAGES

_TOP_50 = ("Recall@50", "NDCG@50")


def group_rates(analysis: Analysis) -> Figure:
    means, figure = analysis.means.loc[list(DECONFOUNDING[1:])], blank(3.4)
    lines, bars = figure.subplots(1, 2, width_ratios=(3, 2))
    rates = means[[f"RecRate_{group}@20" for group in range(1, 11)]]
    for (label, own), style in zip(rates.iterrows(), ("o--", "^:", "v-.", "d:", "s-"), strict=True):
        fill = "black" if label == "PD" else "white"
        lines.plot(range(1, 11), own, style, color="black", markerfacecolor=fill, label=label)
    lines.axhline(0.1, color="0.6", zorder=0, label="training")
    lines.set(xlabel="Item group, from the most popular", ylabel="Recommendation rate")
    lines.set_xticks(range(1, 11))
    figure.legend(loc="outside upper left", ncols=6, frameon=False)
    bars.bar(means.index, means["RecRateStd@20"], color="0.5")
    bars.set_ylabel("Standard deviation over the groups")
    return figure


def local_against_global(analysis: Analysis) -> Figure:
    return _top_50(analysis.means.loc[["PD-G", "PD"]], "")


def substages(analysis: Analysis) -> Figure:
    labels = {"PDA (a)": "1"} | {f"PDA N={n}": str(n) for n in SUBSTAGES}
    means = analysis.means.loc[list(labels)].rename(labels)
    return _top_50(means, "Parts of the last stage, of which the forecast counts the last")


def _top_50(means: pd.DataFrame, xlabel: str) -> Figure:
    figure = blank(2.8)
    for axes, metric in zip(figure.subplots(1, 2), _TOP_50, strict=True):
        axes.bar_label(axes.bar(means.index, means[metric], 0.6, color="0.5"), fmt="%.4f")
        axes.set(xlabel=xlabel, ylabel=metric)
        axes.margins(y=0.12)
    return figure
