"""Labels that stand beside their points in a figure, clear of each other and of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pda_plugins.data.arrays import Array

_MARGIN = np.array([3, 1])  # points that stay free around a label
_DOT = 3.0  # the radius that a point of the data keeps free, in points
_FAR = 6  # from this many points away, a line joins a label to its point


def label_points(axes: Any, points: Array, texts: Sequence[str], avoid: Array) -> None:
    """Put each text in the free place nearest to its point. It covers none of the points `avoid`.

    The figure's layout must be final.
    """
    scale = 72 / axes.figure.dpi
    low, high = axes.bbox.get_points() * scale
    dots = axes.transData.transform(avoid) * scale
    turns = np.arange(3_000) * 2.4  # a sunflower spiral covers the plane from the inside out
    offsets = np.column_stack([np.cos(turns), np.sin(turns)]) * (8 + 2 * np.sqrt(turns))[:, None]
    taken: list[tuple[Array, Array]] = []
    for text, point in zip(texts, points, strict=True):
        if not np.isfinite(point).all():
            continue
        label = axes.annotate(
            text, point, (0, 0), textcoords="offset points", ha="center", va="center",
            bbox={"boxstyle": "square,pad=0.05", "color": "white"},
        )  # fmt: skip
        reach = label.get_window_extent().size * scale / 2 + _MARGIN
        tried = axes.transData.transform(point) * scale + offsets
        covered = np.abs(tried[:, None] - dots) < reach + _DOT
        clashes = covered.all(axis=2).any(axis=1).astype(int)
        for centre, its_reach in taken:
            clashes += 2 * (np.abs(tried - centre) < reach + its_reach).all(axis=1)
        clashes += 9 * ((tried - reach < low) | (tried + reach > high)).any(axis=1)
        # From the point to the nearest edge of the label.
        leads = offsets - np.clip(offsets, -reach, reach)
        best = np.lexsort((np.hypot(*leads.T).round(), clashes))[0]
        label.set_position(offsets[best])
        taken.append((tried[best], reach))
        if np.hypot(*leads[best]) > _FAR:
            line = {"arrowstyle": "-", "color": "0.5", "linewidth": 0.4, "shrinkA": 0}
            axes.annotate(
                "", point, leads[best], textcoords="offset points", arrowprops=line, zorder=1
            )
