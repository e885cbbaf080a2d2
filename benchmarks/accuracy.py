"""Recall and bias on three public logs, in the core and through RecBole and Cornac."""

import contextlib
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import cornac
import numpy as np
import pandas as pd
from recbole.quick_start import objective_function

import pda_cornac
import pda_plugins as pda
from benchmarks.logs import DATA, MOVIELENS, REFERENCE, STUDIES, timestamped
from benchmarks.targets import Targets
from pda_plugins.report.tables import figure
from pda_plugins.report.terminal import print_table

SEEDS = (0, 1, 2)
METRICS = (
    "Recall@20",
    "NDCG@20",
    "PL@20",
    "PopCorr@20",
    "PopCorr_recent@20",
    "Coverage@20",
    "Gini@20",
)


def stage_splits(targets: Targets) -> None:
    results = pda.run_study(STUDIES / "zhang.yaml", data_dir=DATA).results
    for name, own in results.groupby("dataset", sort=False):
        means = own.pivot_table("value", "model", "metric", sort=False)
        rows = ([model, *(figure(m, row[m]) for m in METRICS)] for model, row in means.iterrows())
        print_table((name, *METRICS), rows)
        recall = means["Recall@20"]
        for worse, better in pairwise(REFERENCE[name]):
            targets.at_least(f"{name}: {better} / {worse}", recall[better] / recall[worse], 1)
        for model, reference in REFERENCE[name].items():
            targets.at_least(f"{name}: {model} / reference", recall[model] / reference, 0.9)
        for model in ("recbole:PDA", "cornac:PDA"):
            targets.at_most(f"{name}: gap of {model}", abs(recall[model] / recall["PDA"] - 1), 0.05)


def in_recbole(frame: pd.DataFrame, model: str, seed: int) -> float:
    """Recall@10 of RecBole's own run, with its default split, metrics and validation."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("dataset/log").mkdir(parents=True)
        header = ["user_id:token", "item_id:token", "timestamp:float"]
        columns = frame[["user", "item", "timestamp"]]
        columns.to_csv("dataset/log/log.inter", sep="\t", header=header, index=False)
        config = {"model": model, "dataset": "log", "seed": seed, "state": "error"}
        return objective_function(config)["test_result"]["recall@10"]


def in_cornac(frame: pd.DataFrame, model: str, seed: int) -> float:
    """Recall@20 under Cornac's default RatioSplit, which has no validation rows."""
    rows = list(zip(frame.user, frame.item, np.ones(len(frame)), frame.timestamp, strict=True))
    method = cornac.eval_methods.RatioSplit(rows, fmt="UIRT", seed=seed)
    recommender, recall = getattr(pda_cornac, model)(seed=seed), cornac.metrics.Recall(k=20)
    return method.evaluate(recommender, [recall], True)[0].metric_avg_results["Recall@20"]


def random_splits(targets: Targets) -> None:
    """A forecast has no future to predict here, and the default must not cost accuracy."""
    logs = {"MovieLens 100K": pda.read_interactions(MOVIELENS)}
    for name in ("MovieTweetings", "Online Retail"):
        dataset = timestamped(name)
        logs[name] = pda.k_core(dataset.log, dataset.settings["min_count"])
    rows = []
    for name, log in logs.items():
        frame = log.distinct.to_frame()
        for framework, run in (("RecBole", in_recbole), ("Cornac", in_cornac)):
            ours, base = (np.mean([run(frame, m, s) for s in SEEDS]) for m in ("PDA", "BPRMF"))
            rows.append((name, framework, f"{ours:.4f}", f"{base:.4f}"))
            targets.at_least(f"{name}, {framework}'s random split: PDA / BPRMF", ours / base, 0.95)
    print_table(("Random split", "framework", "PDA", "BPRMF"), rows, left=2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)  # RecBole uses much that pandas will drop
    results = Targets()
    stage_splits(results)
    random_splits(results)
    results.finish()
