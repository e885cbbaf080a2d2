"""The recalls of AutoPDA and of everything that it is held against, on one log."""

from importlib.metadata import version

import pandas as pd

import pda_plugins as pda
from benchmarks.rivals.cases import ReplayCase, StageCase
from benchmarks.rivals.models import build_rival
from benchmarks.rivals.release import COMMIT, ReleasedAutoPDA
from benchmarks.rivals.search import SEARCHES, Tuner, on_an_edge
from pda_plugins.study.code import code_digest
from pda_plugins.study.spec import parse_model

SEEDS = (0, 1, 2)
OURS, RELEASE = "AutoPDA", "AutoPDA 0.2.0"
BySeed = list[pd.Series]


def _by_seed(case: ReplayCase | StageCase, model: type[pda.Recommender], code: str) -> BySeed:
    return [
        case.stored([code, seed], lambda seed=seed: case.recalls(model(seed=seed)))
        for seed in SEEDS
    ]


def ours(case: ReplayCase | StageCase) -> BySeed:
    """Any edit to the package makes these run again."""
    return _by_seed(case, pda.AutoPDA, code_digest(parse_model(OURS)))


def release(case: ReplayCase | StageCase) -> BySeed:
    return _by_seed(case, ReleasedAutoPDA, COMMIT)


def _tuned(case: ReplayCase, tuner: Tuner, rival: str) -> pd.Series:
    choice = tuner.tuned(rival)
    recalls = case.stored(
        [rival, choice, version("implicit")],
        lambda: case.recalls(build_rival(rival, choice, case.split.train)),
    )
    options = ", ".join(f"{name}={value}".removesuffix(".0") for name, value in choice.items())
    before = tuner.recall(rival, choice)
    print(f"{case.name}, {rival}: {recalls.mean():.4f} ({before:.4f} in tuning) with {options}")
    for name in on_an_edge(choice):
        print(f"  Its {name} lies on the edge of the range.")
    return recalls


def rivals(case: ReplayCase) -> dict[str, BySeed]:
    """Each runs under one seed, and that run stands for all of them."""
    tuner = Tuner(case)
    found = {"DecayPop": case.stored(["DecayPop"], lambda: case.recalls(pda.DecayPop()))}
    for rival in ("DecayPop", *SEARCHES):
        found[f"{rival}, tuned"] = _tuned(case, tuner, rival)
    return {label: [recalls] * len(SEEDS) for label, recalls in found.items()}
