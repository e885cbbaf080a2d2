"""AutoPDA's accuracy and bias beside the other models', with and without validation rows."""

import sys
from statistics import geometric_mean, mean

import pda_plugins as pda
from benchmarks.logs import DATA, STUDIES, timestamped
from benchmarks.targets import Targets
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.tables import figure
from pda_plugins.report.terminal import print_table

METRICS = ("Recall@20", "NDCG@20", "PL@20", "Coverage@20", "Gini@20")


def recall(model: pda.Recommender, split: pda.Split) -> float:
    lists = model.recommend(split.test_users)
    return pda.evaluate(lists, split.train, split.test, metrics="Recall").summary["Recall@20"]


def without_validation(name: str, seeds: list[int]) -> float:
    dataset = timestamped(name)
    splits = ((seed, dataset.splits(seed)[0]) for seed in seeds)
    return mean(recall(pda.AutoPDA(seed=seed).fit(split.train), split) for seed, split in splits)


def main(out: str = "autopda-results") -> None:
    targets, gains, unaided_gains = Targets(), [], []
    for comparison in pda.run_study(STUDIES / "autopda.yaml", out, data_dir=DATA).comparisons:
        name, analysis = comparison.dataset, Analysis(comparison)
        bounds, recalls = analysis.uncertainty["Recall@20"], analysis.means["Recall@20"]
        rows = [
            [label, f"{bounds.low[label]:.3f} to {bounds.high[label]:.3f}"]
            + [figure(metric, means[metric]) for metric in METRICS]
            for label, means in analysis.means.iterrows()
        ]
        print_table((name, "95% interval of Recall@20", *METRICS), rows)
        unaided = without_validation(name, [run.seed for run in comparison.outcomes[0].runs])
        print(f"AutoPDA without validation rows: {unaided:.4f}")
        print(analysis.comparison.gaps("Recall@20", against="AutoPDA"), end="\n\n")
        gains.append(recalls["AutoPDA"] / recalls["PDA"])
        unaided_gains.append(unaided / recalls["PDA"])
        best_other = recalls.drop("AutoPDA").max()
        targets.at_least(f"{name}: AutoPDA / the best other", recalls["AutoPDA"] / best_other, 1)
    targets.at_least("AutoPDA / tuned PDA, geometric mean", geometric_mean(gains), 1.25)
    print(f"Without validation rows, that mean is {geometric_mean(unaided_gains):.3f}.\n")
    targets.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
