"""What each part of AutoPDA is worth, in a replay that leaves each log's last tenth unseen."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np

import pda_plugins as pda
from benchmarks.logs import log_names, plan_for
from pda_plugins.data.arrays import Array
from pda_plugins.data.replay import Replay, replay_split
from pda_plugins.models.parts.learned import regression, weights
from pda_plugins.models.parts.learned.evidence import ITEM_TRAITS
from pda_plugins.models.parts.learned.weights import Weights
from pda_plugins.popularity.stages import Stages
from pda_plugins.report.terminal import print_table
from pda_plugins.study.cells import ListRules
from pda_plugins.study.replaying import replay

NONE, ALL = slice(0), slice(None)
# Which weights of the forecast, and which of the interest, are held at 0.
LEFT_OUT = {
    "Nothing": (NONE, NONE),
    "Taste": (NONE, (ALL, weights.TASTE)),
    "Latest items": (NONE, (ALL, weights.LATEST)),
    "Neighbours": (NONE, (ALL, weights.NEIGHBOURS)),
    "Kind of item": (NONE, (ALL, weights.KINDS)),
    "Weights by user": (NONE, slice(1, None)),
    "Products of item traits": (slice(len(ITEM_TRAITS), None), NONE),
    "All interest": (NONE, ALL),
}


class Confounded(pda.AutoPDA):
    def expected_shares(self, stages: Stages) -> Array:
        return np.zeros(stages.counts.shape)


@contextmanager
def held_at_zero(of_forecast: slice, of_interest: slice | tuple[slice, slice]) -> Iterator[None]:
    """The other weights are fitted without these."""
    usual = Weights.prior(has_future=True)
    kept = [np.ones_like(usual.forecast), np.ones_like(usual.interest)]
    kept[0][of_forecast], kept[1][of_interest] = 0, 0
    prior = replace(usual, forecast=usual.forecast * kept[0], interest=usual.interest * kept[1])
    ridge = np.where(np.append(*kept), regression.ridge_of(usual, True), regression.FIXED)
    with (
        patch.object(Weights, "prior", return_value=prior),
        patch.object(regression, "ridge_of", return_value=ridge),
    ):
        yield


def earlier_replay(name: str) -> Replay:
    """Of Globo's users it takes a fifth."""
    log = plan_for(name, "replay.yaml").datasets[name].log
    return replay_split(log.take(log.users % 5 == 0) if name == "Globo" else log).one_earlier()


def recalls(model: pda.Recommender, splits: list[Replay]) -> list[float]:
    return [replay(model, s, ListRules((20,))).evaluation.summary["Recall@20"] for s in splits]


def main() -> None:
    names = log_names("replay.yaml")
    splits, found = [earlier_replay(name) for name in names], {}
    for label, parts in LEFT_OUT.items():
        with held_at_zero(*parts):
            found[label] = recalls(pda.AutoPDA(), splits)
    found["Deconfounding"] = recalls(Confounded(), splits)
    whole = geometric_mean(found["Nothing"])
    rows = [
        (label, *(f"{r:.4f}" for r in own), f"{geometric_mean(own) / whole - 1:+.1%}")
        for label, own in found.items()
    ]
    print_table(("Recall@20 without", *names, "geometric mean"), rows)


if __name__ == "__main__":
    main()
