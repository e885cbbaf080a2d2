"""The end of a log as a sequence of steps, to be served one after the other."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pda_plugins.data.errors import InputError, check_count, check_share
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.data.split import Split
from pda_plugins.data.splits import MAX_STEPS
from pda_plugins.data.strays import running_period


class Replay(Split):
    """`test` holds the rows of all `steps`. With `refit`, no model may update cheaply."""

    steps: list[Interactions]
    refit: bool

    def one_earlier(self) -> "Replay":
        """The same replay, of as many rows just before these. Options are chosen on it."""
        share = min(len(self.test) / len(self.train), 0.5)
        repeats = bool(self.train.repeats)
        return replay_split(self.train, len(self.steps), share, repeats=repeats, refit=self.refit)

    def __repr__(self) -> str:
        task = "Repeats count as hits." if self.train.repeats else "Repeated pairs are not judged."
        return (
            f"{self.description}: {len(self.train):,} rows to start from, then {len(self.test):,} "
            f"rows of {self.test.n_users:,} users in {len(self.steps)} steps. New users and items "
            f"count. {task}"
        )


def replay_split(
    data: Data, n: int = 10, test_share: float = 0.1, *, repeats: bool = False, refit: bool = False
) -> Replay:
    """Cut the last `test_share` of the rows into `n` steps of equally many rows.

    Rows of one timestamp stay together, and nothing is filtered.
    """
    check_count("n", n, most=MAX_STEPS)
    check_share("test_share", test_share)
    log = replace(read_interactions(data), stage_edges=None, horizon=None, disliked=None)
    times = log.times("A replay")
    order = np.argsort(times, kind="stable")
    times = times[order]
    places = np.linspace(1 - test_share, 1, n + 1)[:-1] * len(log)
    starts = np.unique(
        np.searchsorted(times, times[np.minimum(places.round().astype(int), len(log) - 1)])
    )
    if starts[0] == 0 or test_share == 0:
        raise InputError("The log has too few distinct times to replay its end after its start.")
    first = starts[0]
    # A step's own length would tell of its rows, so models get that of the steps just before.
    earlier = running_period(times[max(2 * first - len(log), 0) : first])
    horizon = float(earlier.length / len(starts)) or None
    train = replace(log.take(order[:first]), cut_in_time=True, horizon=horizon, repeats=repeats)
    replay = Replay.of_checked_parts(train, None, log.take(order[first:]))
    replay.steps = [log.take(order[start:end]) for start, end in pairwise([*starts, len(log)])]
    replay.description = "replay, with a refit after each step" if refit else "replay"
    replay.refit = refit
    return replay
