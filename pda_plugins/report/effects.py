"""How far each varied option moves the bias metrics."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from pda_plugins.report.analysis import BIAS, Analysis


@dataclass(frozen=True)
class Effect:
    """Over all pairs of a model's configurations that differ in this option alone.

    `largest` is each bias metric's largest change. `flips` holds the pairs, lower PL first, in
    which one's lists are less popular than the users' profiles and the other's are more so.
    `is_tested` says whether the runs show how far training alone moves those figures.
    """

    model: str
    option: str
    values: list[Any]
    n_pairs: int
    largest: pd.Series
    flips: list[tuple[str, str]]
    is_tested: bool


def option_effects(analysis: Analysis) -> list[Effect]:
    pairs: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for (label, first), (other, second) in combinations(analysis.outcomes.items(), 2):
        model, tuned = first.family, first.variant.tune.keys()
        if model == second.family and tuned == second.variant.tune.keys():
            # Under tuning, the epochs are chosen too.
            names = first.options.keys() & second.options.keys() - tuned - (
                {"epochs"} if tuned else set()
            )
            differing = [name for name in names if first.options[name] != second.options[name]]
            if len(differing) == 1:
                pairs[model, differing[0]].append((label, other))
    effects = []
    for (model, option), own in pairs.items():
        bias = analysis.means[[analysis.at(metric) for metric in BIAS]].set_axis(BIAS, axis=1)
        changes = pd.DataFrame([(bias.loc[a] - bias.loc[b]).abs() for a, b in own])
        values = [analysis.outcomes[label].options[option] for pair in own for label in pair]
        flips = [
            (a, b) if analysis.lift(a) < 0 else (b, a)
            for a, b in own
            if analysis.lift(a) * analysis.lift(b) < 0
        ]
        distinct = list({repr(value): value for value in values}.values())
        is_tested = all(analysis.outcomes[n].shows_training_noise for pair in own for n in pair)
        effects.append(Effect(model, option, distinct, len(own), changes.max(), flips, is_tested))
    return effects
