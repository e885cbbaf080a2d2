"""Choosing each rival's options by the replay of the tenth before."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pda_plugins as pda
from benchmarks.rivals.cases import ReplayCase, recalls_of
from benchmarks.rivals.models import build_rival
from pda_plugins.data.growth import grow

Choice = dict[str, Any]

_USERS = 2_000  # a trial replays evenly spread steps, enough to judge about this many users
_FEWEST_STEPS = 4
_MOST_USERS_IN_A_STEP = 2_500  # of more, a sample is judged; the model still learns from all
_LEAST_GAIN = 1.002  # a smaller one is noise, and would only lead to dearer fits


def _doubling(first: int, last: int) -> list[float]:
    return [2.0**power for power in range(first, last + 1)]


_HALF_LIVES = _doubling(-11, 13)  # in days: from 42 seconds to 22 years
LADDERS: dict[str, list[Any]] = {
    "half_life": [*_HALF_LIVES, None],
    "history_half_life": [*_HALF_LIVES, None],
    "regularization": _doubling(-8, 24),
    "alpha": _doubling(-4, 16),
    "factors": _doubling(0, 9),
    "iterations": [1, 2, 3, 6, 12, 24, 48],
    "max_items": [125, 250, 500, 1_000, 2_000, 4_000, 8_000],  # time grows with its cube
    "K": _doubling(1, 14),
    "K1": _doubling(-8, 12),
    "B": [eighths / 8 for eighths in range(9)],
}
_SIMILARITIES = ("Cosine", "TFIDF", "ItemItem")
_NATURAL_ENDS = (None, 0, 1)  # no fading, the bounds of B, and the least that can be counted


class Search(NamedTuple):
    """`starts` has options to begin with, and `sizes` names those that make a fit dearer."""

    starts: list[Choice]
    sizes: tuple[str, ...]


SEARCHES = {
    "ALS": Search(
        [{"regularization": 64.0, "alpha": 16.0, "factors": 32.0, "iterations": 6}],
        sizes=("factors", "iterations"),
    ),
    "Item neighbours": Search(
        [{"similarity": name, "K": 256.0} for name in _SIMILARITIES], sizes=("K",)
    ),
    "BM25 neighbours": Search([{"B": 0.25, "K1": 4.0, "K": 256.0}], sizes=("K",)),
    "EASE": Search([{"regularization": 256.0, "max_items": 2_000}], sizes=("max_items",)),
}


def on_an_edge(choice: Choice) -> list[str]:
    """The options for which a value beyond the range might have been better."""
    return [
        name
        for name, value in choice.items()
        if name in LADDERS and value not in _NATURAL_ENDS
        if value in (LADDERS[name][0], LADDERS[name][-1])
    ]


def climb(choice: Choice, name: str, stride: int, recall: Callable[[Choice], float]) -> Choice:
    """Move one option along its ladder, `stride` rungs at a time, while the recall rises."""
    ladder = LADDERS[name]
    while True:
        rung = ladder.index(choice[name])
        rungs = (max(rung - stride, 0), min(rung + stride, len(ladder) - 1))
        best = max((choice | {name: ladder[other]} for other in rungs), key=recall)
        if recall(best) <= recall(choice) * _LEAST_GAIN:
            return choice
        choice = best


class Tuner:
    def __init__(self, case: ReplayCase) -> None:
        self._case = case

    @cached_property
    def _steps(self) -> list[tuple[pda.Interactions, pda.Interactions]]:
        """For some steps of the tenth before: all earlier rows, and the rows to judge."""
        earlier = self._case.split.one_earlier()
        n_steps = len(earlier.steps)
        wanted = round(_USERS / np.mean([step.n_users for step in earlier.steps]))
        n_kept = min(max(wanted, _FEWEST_STEPS), n_steps)
        kept = np.linspace(n_steps - 1, 0, n_kept).round()
        steps, past = [], earlier.train.ordered
        for number, step in enumerate(earlier.steps):
            if number in kept:
                one_in = math.ceil(step.n_users / _MOST_USERS_IN_A_STEP)
                steps.append((past.ordered, step.take(step.users % one_in == 0)))
            past = grow(past, step).log
        return steps

    def _replayed(self, rival: str, choice: Choice) -> Iterator[pd.Series]:
        for past, rows in self._steps:
            model = build_rival(rival, choice, past).fit(past)
            lists = model.recommend(rows.user_ids, unknown="popular")
            yield recalls_of(pda.evaluate(lists, past, rows, metrics=["Recall"]))

    def recall(self, rival: str, choice: Choice) -> float:
        key = ["trial", rival, choice, version("implicit")]
        return self._case.stored(key, lambda: pd.concat(self._replayed(rival, choice))).mean()

    @cached_property
    def decay_pop(self) -> Choice:
        choices = ({"half_life": half_life} for half_life in _HALF_LIVES)
        return max(choices, key=lambda choice: self.recall("DecayPop", choice))

    def _starts(self, rival: str) -> list[Choice]:
        """Recall can peak at a half-life so short that DecayPop decides, and at a long one."""
        fallback = self.decay_pop["half_life"]
        half_lives = [min(times * fallback, _HALF_LIVES[-1]) for times in (4, 64, 1024)]
        return [
            {"half_life": half_life, "history_half_life": half_lives[0]}
            | start
            | {"fallback_half_life": fallback}
            for half_life in half_lives
            for start in SEARCHES[rival].starts
        ]

    def tuned(self, rival: str) -> Choice:
        """One option at a time: twice in long strides, then in short ones, and the sizes last."""
        if rival == "DecayPop":
            return self.decay_pop
        recall, sizes = partial(self.recall, rival), SEARCHES[rival].sizes
        choice = max(self._starts(rival), key=recall)
        cheap = [name for name in choice if name in LADDERS and name not in sizes]
        for stride in (2, 2, 1):
            for name in cheap:
                choice = climb(choice, name, stride, recall)
            if "similarity" in choice:
                choice = max((choice | {"similarity": s} for s in _SIMILARITIES), key=recall)
        for name in (*sizes, "regularization"):
            if name in choice:
                choice = climb(choice, name, 1, recall)
        return choice
