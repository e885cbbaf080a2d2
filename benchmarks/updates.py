"""What it costs to keep a model current, and to serve one user: `python -m benchmarks.updates`."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

import pda_plugins as pda
from benchmarks.targets import Targets
from pda_plugins.report.terminal import print_table

ROWS, CATALOGUE, K = 7_000_000, 500_000, 20
# Twenty epochs make a short fit, and so a hard comparison. The default is 200.
MODELS = ("AutoPDA", "PDA(epochs=20)", "PD(epochs=20)", "BPRMF(epochs=20)")
BASELINES = ("DecayPop", "MostPop", "BuyAgain", "UserKNN(feedback=implicit)")


def seconds(action: Callable[[], Any], times: int) -> float:
    durations = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        durations.append(time.perf_counter() - start)
    return median(durations)


def time_update(text: str, old: pd.DataFrame, new: pd.DataFrame) -> tuple[float, float]:
    """The seconds of a fit, and of an update with the first list that follows it."""
    small = pda.build_model(text).fit(old[:50_000]).update(old[50_000:51_000])
    small.recommend(new.user[:1], unknown="popular")  # compiles the kernels
    log, model = pda.read_interactions(old), pda.build_model(text)
    fit = seconds(lambda: model.fit(log), times=1)
    return fit, seconds(lambda: model.update(new).recommend(new.user[:1]), times=5)


def time_one_user(text: str, log: pda.Interactions) -> tuple[float, float]:
    """The seconds of one user's list: ours, and NumPy's product and partition."""
    model = pda.build_model(text).fit(log)
    users, items = model.user_factors, model.item_factors
    codes = np.random.default_rng(0).integers(log.n_users, size=51)
    model.recommend([log.user_ids[0]], K)
    ours, theirs = [], []
    for code in codes:
        ours.append(seconds(lambda code=code: model.recommend([log.user_ids[code]], K), 1))
        theirs.append(seconds(lambda code=code: np.argpartition(items @ users[code], -K)[-K:], 1))
    return median(ours), median(theirs)


def wide_log(n_items: int) -> pda.Interactions:
    """Every item has a row, and the other rows follow a long tail."""
    rng = np.random.default_rng(0)
    items = np.append(np.arange(n_items), (n_items * rng.random(n_items) ** 4).astype(int))
    rows = {"user": rng.integers(n_items // 10, size=len(items)), "item": items}
    return pda.read_interactions(pd.DataFrame(rows).assign(timestamp=rng.random(len(items)) * 1e5))


def main() -> None:
    targets, rows = Targets(), []
    frame = pda.generate_log(48_000, 26_000, ROWS + ROWS // 100).to_frame()
    for text in (*MODELS, *BASELINES):
        fit, update = time_update(text, frame[:ROWS], frame[ROWS:])
        rows.append((text, f"{fit:.2f}", f"{update:.3f}", f"{fit / update:.1f}"))
        if text in MODELS:
            targets.at_least(f"{text}: fit / update", fit / update, 20)
    print_table(("7M rows, and 1% more", "fit s", "update s", "ratio"), rows)

    log, rows = wide_log(CATALOGUE), []
    for text in ("AutoPDA", "PDA(epochs=3)", "BPRMF(epochs=3)"):
        ours, theirs = time_one_user(text, log)
        rows.append((text, f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{ours / theirs:.2f}"))
        targets.at_most(f"{text}: one user / NumPy", ours / theirs, 1.5)
    print_table(("One user, 500,000 items", "ours ms", "NumPy ms", "ratio"), rows)
    targets.finish()


if __name__ == "__main__":
    main()
