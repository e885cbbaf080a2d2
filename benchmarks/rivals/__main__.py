"""Recall@20 of AutoPDA, of its release 0.2.0 and of tuned rivals, on six logs.

Every result is stored, so a rerun runs only what is missing, and AutoPDA after any edit to the
package. After an edit to the rivals or to the replay, delete the folder.
"""

import argparse
from pathlib import Path

from benchmarks.logs import log_names
from benchmarks.rivals import contest
from benchmarks.rivals.cases import ReplayCase, StageCase
from benchmarks.rivals.contest import OURS, RELEASE
from benchmarks.rivals.ratios import Estimate, geometric_mean, paired
from benchmarks.targets import Targets
from pda_plugins.report.terminal import print_table

LEAD = 1.25
OVER_RELEASE, OVER_RIVAL = "Replay: AutoPDA / 0.2.0", "Replay: AutoPDA / best rival"
IN_STAGE = "Stage split: AutoPDA / 0.2.0"


def arguments() -> argparse.Namespace:
    names = log_names(ReplayCase.study)
    parser = argparse.ArgumentParser("python -m benchmarks.rivals", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("generated/rivals"), help="the folder")
    parser.add_argument("--logs", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--only-rivals", action="store_true", help="leave today's AutoPDA out")
    parser.add_argument(
        "--earlier", action="store_true", help="move everything one tenth and one stage earlier"
    )
    return parser.parse_args()


def measure(case: ReplayCase | StageCase, only_rivals: bool, seed: int) -> dict[str, Estimate]:
    recalls = {} if only_rivals else {OURS: contest.ours(case)}
    recalls[RELEASE] = contest.release(case)
    if isinstance(case, ReplayCase):
        recalls |= contest.rivals(case)
    estimates = paired(recalls, seed)
    rows = [(label, *estimate.shown(4)) for label, estimate in estimates.items()]
    print_table((f"{case.name}, {case.kind}", "Recall@20", "95% interval"), rows)
    return estimates


def main() -> None:
    given = arguments()
    ratios: dict[str, dict[str, Estimate]] = {OVER_RELEASE: {}, OVER_RIVAL: {}, IN_STAGE: {}}
    # Each log has a seed of its own, so that the logs' draws are independent.
    for seed, name in enumerate(given.logs):
        replayed = measure(ReplayCase(name, given.out, given.earlier), given.only_rivals, seed)
        staged = measure(StageCase(name, given.out, given.earlier), given.only_rivals, seed)
        if given.only_rivals:
            continue
        rivals = {n: found.value for n, found in replayed.items() if n not in (OURS, RELEASE)}
        best = max(rivals, key=rivals.get)
        ratios[OVER_RELEASE][name] = replayed[OURS].over(replayed[RELEASE])
        ratios[OVER_RIVAL][f"{name} ({best})"] = replayed[OURS].over(replayed[best])
        ratios[IN_STAGE][name] = staged[OURS].over(staged[RELEASE])
    if not given.only_rivals:
        check(ratios)


def check(ratios: dict[str, dict[str, Estimate]]) -> None:
    """AutoPDA is behind beyond noise where a ratio's whole interval lies below 1."""
    targets = Targets()
    for title, by_log in ratios.items():
        mean = geometric_mean(list(by_log.values()))
        rows = [(name, *ratio.shown(3)) for name, ratio in by_log.items()]
        print_table((title, "ratio", "95% interval"), [*rows, ("Geometric mean", *mean.shown(3))])
        if title != IN_STAGE:
            targets.at_least(f"{title}, geometric mean", mean.value, LEAD)
        for name, ratio in by_log.items():
            targets.at_least(f"{title}, {name}: top of the interval", ratio.bounds["high"], 1)
    targets.finish()


if __name__ == "__main__":
    main()
