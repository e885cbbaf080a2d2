"""Training, ranking and evaluating at 7M interactions, beside the peers, in one run."""

from collections.abc import Callable, Iterator
from itertools import islice
from statistics import median
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import pda_plugins as pda
from benchmarks import convergence, peers
from benchmarks.logs import DATA
from benchmarks.memory import peak_gigabytes
from benchmarks.peers import FACTORS, THREADS, timed
from benchmarks.targets import Targets
from pda_plugins.report.terminal import print_table

USERS, ITEMS, ROWS, K = 48_000, 26_000, 7_000_000, 50
_EPOCHS_BEFORE_RANKING = 20


def make_split() -> pda.Split:
    """ROWS training rows, and the rows that follow them in time as the test."""
    # Some items are released after the cut, so a few more leave ITEMS in training.
    log = pda.generate_log(USERS, ITEMS + ITEMS // 40, ROWS + ROWS // 20)
    return pda.time_split(log, at=int(np.sort(log.timestamps)[ROWS]), validation_share=0)


def epoch_seconds(steps: Iterator[peers.Step], warm_up: int = 1, repeats: int = 5) -> float:
    return median(step.seconds for step in islice(steps, warm_up, warm_up + repeats))


def call_seconds(action: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    return median(timed(action, *args, **kwargs) for _ in range(5))


def implicit_ranking_seconds(train: pda.Interactions) -> float:
    peer, ratings = peers.implicit_model(iterations=_EPOCHS_BEFORE_RANKING), peers.matrix(train)
    peer.fit(ratings, show_progress=False)
    times = []
    for blas_threads in (1, THREADS):  # it gets the better of the two
        with threadpool_limits(blas_threads, "blas"):
            times.append(call_seconds(peer.recommend, np.arange(train.n_users), ratings, K))
    return min(times)


def whole_job() -> None:
    """The core alone, from making the data to the metrics."""
    split = make_split()
    model = pda.PDA(factors=FACTORS, epochs=3, threads=THREADS).fit(split.train)
    pda.evaluate(model.recommend(k=K), split.train, split.test, K)


def main() -> None:
    memory = peak_gigabytes(whole_job)
    split = make_split()
    train, seconds = split.train, {}
    blas = {pool["architecture"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    print(f"{train}, {FACTORS} factors, {THREADS} threads, BLAS kernels for {', '.join(blas)}\n")

    seconds["epoch: PDA"] = epoch_seconds(peers.core(train, pda.PDA))
    seconds["epoch: implicit BPR"] = epoch_seconds(peers.implicit(train))
    seconds["epoch: Cornac BPR"] = epoch_seconds(peers.cornac(train))

    for model_class in (pda.BPRMF, pda.PD, pda.PDA):
        model = model_class(factors=FACTORS, epochs=_EPOCHS_BEFORE_RANKING, threads=THREADS)
        seconds[f"top-{K}: {model_class.__name__}"] = call_seconds(model.fit(train).recommend, k=K)
    lists = model.recommend(k=K)
    seconds["all metrics"] = call_seconds(pda.evaluate, lists, train, split.test, K)
    seconds[f"top-{K}: implicit"] = implicit_ranking_seconds(train)

    seconds["epoch: PDA in RecBole"] = epoch_seconds(peers.recbole(train, "PDA"))
    seconds["epoch: RecBole BPR"] = epoch_seconds(peers.recbole(train), warm_up=0, repeats=1)
    print_table(("Step", "seconds"), ((n, f"{s:.3f}") for n, s in sorted(seconds.items())))
    if DATA.is_dir():
        convergence.main()
    else:
        print(f"Time to accuracy is left out: {DATA} is missing. Set PDA_DATA.\n")

    targets, ranking = Targets(), seconds[f"top-{K}: PDA"]
    fastest = min(seconds["epoch: implicit BPR"], seconds["epoch: Cornac BPR"])
    inside = seconds["epoch: RecBole BPR"] / seconds["epoch: PDA in RecBole"]
    targets.at_least(
        "epoch: the faster of implicit and Cornac / PDA", fastest / seconds["epoch: PDA"], 4
    )
    targets.at_least("epoch in RecBole: BPR / PDA", inside, 30)
    targets.at_least(f"top-{K}: implicit / PDA", seconds[f"top-{K}: implicit"] / ranking, 3)
    targets.at_most(f"all metrics / top-{K} of PDA", seconds["all metrics"] / ranking, 0.5)
    targets.at_most("peak memory of the core, GB", memory, 1.5)
    targets.finish()


if __name__ == "__main__":
    main()
