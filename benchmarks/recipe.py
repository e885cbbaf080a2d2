"""The fused kernel against the paper's Adam recipe."""

from collections.abc import Iterator
from typing import Any

import pda_plugins as pda
from benchmarks.logs import REFERENCE, timestamped
from benchmarks.peers import THREADS, timed
from benchmarks.targets import Targets
from pda_plugins.models.contract.validation import Validator
from pda_plugins.report.terminal import print_table

_CLOSE = 0.98
_RATES = (0.1, 0.3, 1.0)  # the default first


def curve(split: pda.Split, **options: Any) -> Iterator[tuple[float, float]]:
    """PDA's validation Recall@20 and its training seconds so far, until its patience ends."""
    model = pda.PDA(threads=THREADS, **options)
    model.attach(split.train)
    training, validator = model.start(), Validator(model, split.validation)
    seconds, best = 0.0, (-1.0, 0)
    for epoch in range(1, model.options.epochs + 1):
        seconds += timed(training.run_epoch, epoch)
        model.restore(training.learned().state())
        yield (recall := validator.recall()), seconds
        best = max(best, (recall, -epoch))
        if epoch + best[1] >= model.options.patience:
            return


def fused_seconds(split: pda.Split, goal: float) -> tuple[float, float | None]:
    """The time to reach the goal, with that of the learning rates that failed; and the rate."""
    spent = 0.0
    for rate in _RATES:
        for recall, seconds in curve(split, learning_rate=rate, patience=100, epochs=2000):
            if recall >= goal:
                return spent + seconds, rate
        spent += seconds
    return float("inf"), None


def main() -> None:
    targets, rows = Targets(), []
    for name in REFERENCE:
        (split,) = timestamped(name).splits(seed=0)
        next(curve(split))  # compiles
        paper = list(curve(split, recipe="paper"))
        best, at_best = max(paper, key=lambda point: point[0])
        near = next(seconds for recall, seconds in paper if recall >= _CLOSE * best)
        ours, rate = fused_seconds(split, _CLOSE * best)
        rows.append((name, f"{best:.4f}", *(f"{s:.3f}" for s in (at_best, near, ours)), f"{rate}"))
        targets.at_least(f"{name}: the recipe to its best / fused to 98% of it", at_best / ours, 20)
        targets.at_least(f"{name}: the recipe / fused, both to 98%", near / ours, 20)
    header = ("recipe's best", "s to best", "s to 98%", "fused: s to 98%", "at the rate")
    print_table(("Validation Recall@20", *header), rows)
    targets.finish()


if __name__ == "__main__":
    main()
