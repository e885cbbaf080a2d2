"""AutoPDA's fit, ranking and memory beside the peers: `python -m benchmarks.autopda_speed`."""

import numpy as np

import pda_plugins as pda
from benchmarks import peers, speed
from benchmarks.memory import peak_gigabytes
from benchmarks.peers import THREADS, timed
from benchmarks.targets import Targets
from benchmarks.updates import wide_log
from pda_plugins.report.terminal import print_table

LARGE_CATALOGUE = 2_000_000


def with_large_catalogue() -> None:
    log, model = wide_log(LARGE_CATALOGUE), pda.AutoPDA(threads=THREADS)
    print(f"{log}: fitted in {timed(model.fit, log):.0f} s", flush=True)
    model.recommend(log.user_ids[:1000])


def main() -> None:
    targets = Targets()
    small = pda.stage_split(pda.generate_log(600, 400, 15_000))
    pda.AutoPDA().fit(small.train, small.validation).recommend()  # compiles the kernels

    split, model = speed.make_split(), pda.AutoPDA(threads=THREADS)
    validation = split.test.take(np.isin(split.test.users % 10, (0, 1, 2)))
    seconds = {
        "fit, with validation rows": timed(model.fit, split.train, validation),
        "epoch of RecBole's BPR": speed.epoch_seconds(peers.recbole(split.train), 0, 1),
        "top 50, the first time": timed(model.recommend, k=speed.K),
        "top 50": speed.call_seconds(model.recommend, k=speed.K),
        "top 50 of implicit": speed.implicit_ranking_seconds(split.train),
    }
    print_table((str(split.train), "seconds"), ((n, f"{s:.2f}") for n, s in seconds.items()))
    fit, epoch, _, ours, theirs = seconds.values()
    targets.at_most("fit / epoch of RecBole's BPR", fit / epoch, 1)
    targets.at_least("top 50: implicit / AutoPDA", theirs / ours, 1)
    targets.at_most("peak memory with 2M items, GB", peak_gigabytes(with_large_catalogue), 6)
    targets.finish()


if __name__ == "__main__":
    main()
