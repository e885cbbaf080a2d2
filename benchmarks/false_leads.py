"""How often two models that differ by seed alone get a claimed lead.

Run with `python -m benchmarks.false_leads`.
"""

from itertools import combinations

import pda_plugins as pda
from benchmarks.logs import timestamped
from pda_plugins.evaluation.uncertainty import LEVEL
from pda_plugins.study.cells import Variant
from pda_plugins.study.evidence import Verdict, compare, sample_of
from pda_plugins.study.outcomes import Outcome, Run

MOST_CLAIMED = 0.07


def twins(name: str, n_models: int, n_seeds: int, epochs: int = 200) -> list[list[Run]]:
    """The runs of BPRMF models, each of which has `n_seeds` training seeds of its own.

    As in a study, all models meet the same splits.
    """
    data = timestamped(name)
    runs: list[list[Run]] = [[] for _ in range(n_models)]
    for seed in range(n_seeds):
        models = [f"BPRMF(seed={n * n_seeds + seed}, epochs={epochs})" for n in range(n_models)]
        done = pda.run_study({"data": data.splits(seed)[0], "models": models}, workers=1)
        for own, outcome in zip(runs, done.comparisons[0].outcomes, strict=True):
            own += outcome.runs
    return runs


def false_leads(runs: list[list[Run]]) -> dict[str, float]:
    """Shares of all pairs of these models."""
    outcomes = [Outcome(Variant(f"model {n}", "BPRMF"), own) for n, own in enumerate(runs)]
    claimed, by_users = [], []
    for pair in combinations(outcomes, 2):
        sample, against = sample_of(pair, "Recall@20"), pair[0].label
        claimed.append(compare(sample, pair, against)["verdict"].item() is Verdict.CLEAR)
        by_users.append(sample.p_values(against)["users"].item() < LEVEL)
    return {"claimed": sum(claimed) / len(claimed), "by users alone": sum(by_users) / len(by_users)}


def main() -> None:
    worst = 0.0
    for name in ("MovieTweetings", "Online Retail"):
        runs = twins(name, n_models=20, n_seeds=5)
        for n_seeds in (1, 2, 3, 5):
            shares = false_leads([own[:n_seeds] for own in runs])
            worst = max(worst, shares["claimed"])
            figures = ", ".join(f"{kind} {share:.1%}" for kind, share in shares.items())
            print(f"{name}, {n_seeds} seeds: {figures}", flush=True)
    raise SystemExit(worst > MOST_CLAIMED)


if __name__ == "__main__":
    main()
