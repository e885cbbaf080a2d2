"""UserKNN: fitting and top-10 for all users, beside LensKit and Cornac, in one run."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any

import numpy as np

import pda_plugins as pda
from benchmarks.logs import DATA
from benchmarks.memory import peak_gigabytes
from benchmarks.peers import THREADS, timed
from benchmarks.targets import Targets
from pda_plugins.report.terminal import print_table

K, NEIGHBOURS = 10, 50
LIKE_CORNAC = {"min_sim": -1, "min_nbrs": 0, "similarity_over": "common"}


def movielens_shaped() -> pda.Interactions:
    """6,040 users, 3,706 items and 1,000,209 ratings from 1 to 5, as in MovieLens 1M."""
    frame = pda.generate_log(6_040, 3_706, 1_000_209).to_frame()
    rng = np.random.default_rng(0)
    users, items = rng.normal(0, 0.6, (6_040, 4)), rng.normal(0, 0.6, (3_706, 4))
    liking = (users[frame["user"]] * items[frame["item"]]).sum(axis=1) + items[frame["item"], 0]
    ratings = np.clip(np.round(3.6 + liking + rng.normal(0, 0.7, len(frame))), 1, 5)
    return pda.read_interactions(frame.assign(rating=ratings))


def ours(log: pda.Interactions, **options: Any) -> float:
    def job() -> None:
        # A new log each time, so that nothing worked out from it is reused.
        fresh = pda.Interactions(log.users, log.items, log.user_ids, log.item_ids, log.ratings)
        pda.UserKNN(max_nbrs=NEIGHBOURS, threads=THREADS, **options).fit(fresh).recommend(k=K)

    job()  # compiles
    return median(timed(job) for _ in range(3))


def lenskit_share(log: pda.Interactions, share: int) -> float:
    """Seconds to fit, and to rank every THREADS-th user, without a pipeline's overhead."""
    from lenskit.data import ItemList
    from lenskit.knn import UserKNNScorer

    from pda_lenskit.dataset import to_dataset

    data, scorer = to_dataset(log), UserKNNScorer(max_nbrs=NEIGHBOURS)
    data.interactions().matrix()
    (starts, seen), everything = log.by_user, np.arange(log.n_items)
    start = time.perf_counter()
    scorer.train(data)
    for user in range(share, log.n_users, THREADS):
        unseen = np.delete(everything, seen[starts[user] : starts[user + 1]])
        scorer(user, ItemList(item_ids=unseen)).top_n(K)
    return time.perf_counter() - start


def lenskit(log: pda.Interactions) -> float:
    """It scores a user on one core, so a process per core shares the users. Start-up is free."""
    os.environ["LK_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(THREADS, get_context("spawn")) as pool:
        return max(pool.map(lenskit_share, [log] * THREADS, range(THREADS)))


def cornac(log: pda.Interactions) -> float:
    """Unseeded, since a seed drops it to one thread."""
    from cornac.models import UserKNN

    from pda_cornac.dataset import to_dataset

    data = to_dataset(log, log, None)
    model = UserKNN(k=NEIGHBOURS, mean_centered=True, num_threads=THREADS, verbose=False)
    (starts, seen), everything = log.by_user, np.arange(log.n_items)
    start = time.perf_counter()
    model.fit(data)
    for user in range(log.n_users):
        model.rank(user, np.delete(everything, seen[starts[user] : starts[user + 1]]), K)
    return time.perf_counter() - start


def epinions_folds() -> None:
    """With every neighbour, which is the most work."""
    model = "UserKNN(min_sim=-1, max_nbrs=22164)"
    study = {"protocol": "daniil", "data": DATA / "epinions.parquet", "models": model}
    done = pda.run_study(study, workers=1, threads=THREADS)
    if len(done.failures):
        raise RuntimeError(done.summary)


def main() -> None:
    targets, rows = Targets(), []
    logs = {"Book-Crossing": pda.read_interactions(DATA / "book-crossing.csv")}
    logs["MovieLens 1M's shape"] = movielens_shaped()
    for name, log in logs.items():
        seconds = (ours(log), ours(log, **LIKE_CORNAC), lenskit(log), cornac(log))
        rows.append((name, *(f"{value:.2f}" for value in seconds)))
        targets.at_least(f"{name}: the faster peer / ours", min(seconds[2:]) / seconds[0], 10)
        targets.at_least(f"{name}: Cornac / ours with its options", seconds[3] / seconds[1], 10)
    print_table(("Seconds", "ours", "ours with Cornac's options", "LensKit", "Cornac"), rows)
    targets.at_most("peak memory of Epinions' five folds, GB", peak_gigabytes(epinions_folds), 2)
    targets.finish()


if __name__ == "__main__":
    main()
