"""The training time that our BPRMF needs to reach each peer's best validation recall."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import pda_plugins as pda
from benchmarks import peers
from benchmarks.logs import timestamped
from pda_plugins.models.contract.validation import Validator
from pda_plugins.report.terminal import print_table

LOG = "Online Retail"
_MAX_EPOCHS, _PATIENCE = 600, 100
# Each library gets a grid of its own step size and penalty, around and including its defaults.
GRIDS = {
    "implicit": (
        peers.implicit,
        {"epochs": [5], "learning_rate": [0.01, 0.05], "regularization": [0.001, 0.01, 0.03]},
    ),
    "Cornac": (
        peers.cornac,
        {"epochs": [5], "learning_rate": [0.001, 0.01, 0.05], "lambda_reg": [0.001, 0.01]},
    ),
    "RecBole": (peers.recbole, {"learning_rate": [0.001, 0.003], "weight_decay": [0.0, 1e-5]}),
    "ours": (peers.core, {"learning_rate": [0.05, 0.1], "l2": [0.003, 0.01, 0.03]}),
}


def curve(steps: Iterator[peers.Step], split: pda.Split) -> list[tuple[float, float]]:
    """Validation Recall@20 and the training seconds so far, after each step."""
    judge = pda.BPRMF()
    judge.attach(split.train)
    validator, points, seconds, epochs = Validator(judge, split.validation), [], 0.0, 0
    for step in steps:
        judge.user_factors = np.ascontiguousarray(step.users, np.float32)
        judge.item_factors = np.ascontiguousarray(step.items, np.float32)
        seconds, epochs = seconds + step.seconds, epochs + step.epochs
        points.append((validator.recall(), seconds))
        stale = len(points) - 1 - int(np.argmax([recall for recall, _ in points]))
        if epochs >= _MAX_EPOCHS or stale * step.epochs >= _PATIENCE:
            break
    return points


def main() -> None:
    (split,) = timestamped(LOG).splits(seed=0)
    next(peers.core(split.train))  # compiles
    points = {
        name: [
            point
            for values in product(*grid.values())
            for point in curve(train(split.train, **dict(zip(grid, values, strict=True))), split)
        ]
        for name, (train, grid) in GRIDS.items()
    }
    ours, rows = points.pop("ours"), []
    for name, theirs in points.items():
        best = max(recall for recall, _ in theirs)
        their_time = min(seconds for recall, seconds in theirs if recall == best)
        our_time = min((seconds for recall, seconds in ours if recall >= best), default=None)
        reached = (
            ("never", "-")
            if our_time is None
            else (f"{our_time:.2f}", f"{their_time / our_time:.1f}")
        )
        rows.append((name, f"{best:.4f}", f"{their_time:.2f}", *reached))
    print_table((LOG, "best Recall@20", "peer s", "BPRMF s", "ratio"), rows)
    print(f"BPRMF's own best: {max(ours)[0]:.4f}\n")


if __name__ == "__main__":
    main()
