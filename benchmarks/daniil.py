"""Tables 3 to 8 of Daniil et al.: our figures, with the published ones in brackets."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pda_plugins as pda
from benchmarks.logs import DATA, STUDIES
from benchmarks.targets import Targets
from pda_plugins.evaluation.significance import SIGNIFICANT
from pda_plugins.report.terminal import print_table
from pda_plugins.study.definition import read_definition
from pda_plugins.study.outcomes import Outcome
from pda_plugins.study.planning import Plan
from pda_plugins.study.running import run_plan
from pda_plugins.study.store import Store

K = 10
SCENARIOS = [f"scenario_{number}" for number in range(1, 6)]
TABLES = {"UserKNN": (3, 4), "BMF": (5, 6), "DMF": (7, 8)}  # on real data, on the scenarios
DIGITS = {"PopCorr": 3, "ARP": 4, "PL": 1, "RMSE": 3, "NDCG": 4}
# Tables 7 and 8: PopCorr, ARP, PL and NDCG with a final layer of 32, and of 64.
PUBLISHED_DMF = {
    "book-crossing": [(0.012, 0.002, -38.610, 0.002), (0.125, 0.005, 35.582, 0.003)],
    "epinions": [(math.nan,) * 4] * 2,
    "ml-1m": [(0.046, 0.064, -54.777, 0.010), (0.032, 0.057, -59.654, 0.008)],
    "scenario_1": [(0.057, 0.003, -8.529, 0.003), (0.059, 0.003, -10.247, 0.003)],
    "scenario_2": [(0.183, 0.005, 42.030, 0.004), (0.720, 0.004, -13.542, 0.017)],
    "scenario_3": [(0.039, 0.003, -19.041, 0.002), (0.074, 0.004, 4.613, 0.003)],
    "scenario_4": [(0.009, 0.002, -41.003, 0.002), (0.393, 0.003, -34.005, 0.006)],
    "scenario_5": [(0.004, 0.002, -43.433, 0.002), (0.079, 0.003, -10.451, 0.003)],
}
# Book-Crossing's LensKit rows without the artefact, from an independent implementation.
WITHOUT_ARTEFACT = {
    (-1, 1): {"PopCorr": 0.028, "PL": -28.2, "RMSE": 1.830},
    (-1, 2): {"PopCorr": 0.387, "PL": 35.6, "RMSE": 1.737},
    (0, 1): {"PopCorr": 0.109, "PL": -5.8, "RMSE": 1.788},
    (0, 2): {"PopCorr": 0.559, "PL": 89.9, "RMSE": 1.675},
}
KNN_TOLERANCE = {"PopCorr": 0.01, "PL": 3, "RMSE": 0.01}
BMF_TOLERANCE = {"PopCorr": 0.02, "PL": 15}


def published_rows() -> list[dict[str, Any]]:
    rows = pd.read_csv(DATA / "daniil-published.csv").to_dict("records")
    for data, sizes in PUBLISHED_DMF.items():
        for factors, figures in zip((32, 64), sizes, strict=True):
            row = {"data": data, "framework": "", "model": "DMF", "factors": factors}
            rows.append(row | dict(zip(("PopCorr", "ARP", "PL", "NDCG"), figures, strict=True)))
    return rows


class Runner:
    """Runs models on one data set under daniil.yaml. Cells that `out` holds do not run again."""

    def __init__(self, data: str, movielens: Path, out: Path) -> None:
        self._study, self._out = read_definition(STUDIES / "daniil.yaml"), out / data
        # The authors' own folds for Book-Crossing and its scenarios, and ours for the others.
        files = {"epinions": "epinions.parquet", "ml-1m": movielens.resolve()}
        others = [{"name": name, "log": file, "split": "users"} for name, file in files.items()]
        (section,) = (s for s in [*self._study["data"], *others] if s["name"] == data)
        section["split"] = {"kind": "users", "seed": 0} if data in files else self._study["split"]
        self._study["data"], self._name = section, data

    def folds(self) -> list[pda.Split]:
        return Plan(self._study, DATA).datasets[self._name].splits(seed=0)

    def run(self, models: list[str], seeds: range = range(1)) -> list[Outcome]:
        plan = Plan(self._study | {"models": models, "seeds": seeds}, DATA)
        (comparison,) = run_plan(plan, Store(self._out))
        for failure in comparison.failure_rows():
            raise RuntimeError(failure)
        return comparison.outcomes


def knn_options(row: dict[str, Any]) -> dict[str, int]:
    return {name: int(row[name]) for name in ("min_sim", "min_nbrs", "max_nbrs")}


def model_text(row: dict[str, Any], dmf_epochs: int) -> str:
    """The row's configuration, with the options that the authors tuned it to."""
    match row["framework"], row["model"]:
        case "lenskit", "UserKNN":
            options = ", ".join(f"{name}={value}" for name, value in knn_options(row).items())
            # LensKit's own scorer is too slow on Epinions' 296,000 items.
            return f"lenskit:UserKNN({options}{', engine=core' * (row['data'] == 'epinions')})"
        case "cornac", "UserKNN" if row["data"] == "epinions":  # Cornac's own would take hours
            options = f"min_sim=-1, min_nbrs=0, max_nbrs={row['max_nbrs']:.0f}"
            return f"cornac:PDAUserKNN({options}, similarity_over=common)"
        case "cornac", "UserKNN":
            return f"cornac:UserKNN(k={row['max_nbrs']:.0f}, mean_centered=True)"
        case "cornac", "BMF":
            rates = f"lambda_reg={row['regularization']}, learning_rate={row['learning_rate']}"
            return f"cornac:MF(use_bias={row['bias']}, k={row['factors']:.0f}, {rates})"
        case "lenskit", "BMF":  # which now refuses a penalty of 0, and ran 20 epochs by default
            size = f"embedding_size={row['factors']:.0f}, epochs=20"
            penalty = row["regularization"] or 1e-6
            return f"lenskit:BMF(bias={row['bias']}, {size}, regularization={penalty})"
    return f"DMF(factors={row['factors']}, epochs={dmf_epochs})"


def figures_of(result: pda.Evaluation) -> dict[str, float]:
    return {m: result.summary.get(m if m == "RMSE" else f"{m}@{K}", math.nan) for m in DIGITS}


def with_artefact(row: dict[str, Any], folds: list[pda.Split]) -> pda.Evaluation:
    """LensKit 0.14 gave no score to any item of a user whose ratings are all equal."""
    results = []
    for fold in folds:
        train = fold.train.to_frame()
        lost = train["item"][train.groupby("user").rating.transform("nunique") == 1]
        model = pda.UserKNN(**knn_options(row)).fit(fold.train)
        lists = model.recommend(fold.test_users, K, fold.train.item_ids.difference(lost), ties="id")
        predictions = np.where(
            fold.test.to_frame()["item"].isin(lost), np.nan, model.predict(fold.test)
        )
        results.append(pda.evaluate(lists, fold.train, fold.test, K, predictions=predictions))
    return pda.pool(results)


def cells(
    result: pda.Evaluation, row: dict[str, Any], marked: tuple[str, ...] = ()
) -> Iterator[str]:
    for metric, ours in figures_of(result).items():
        shown = (
            f"{v:.{DIGITS[metric]}f}".replace("nan", "-") for v in (ours, row.get(metric, math.nan))
        )
        yield f"{next(shown)}{'*' * (metric in marked)} ({next(shown)})"


def gap(ours: dict[str, float], wanted: dict[str, Any], tolerance: dict[str, float]) -> float:
    """The largest difference, in tolerances."""
    return max(abs(ours[metric] - wanted[metric]) / limit for metric, limit in tolerance.items())


def gap_over_seeds(text: str, runner: Runner, row: dict[str, Any]) -> float:
    """The published figures' distance from the range that ten seeds span."""
    seeds = pd.DataFrame([figures_of(run.pooled) for run in runner.run([text], range(10))[0].runs])
    spans = ", ".join(f"{m} {seeds[m].min():.3f} to {seeds[m].max():.3f}" for m in BMF_TOLERANCE)
    print(f"{row['data']}, {text} over ten seeds: {spans}")
    nearest = {m: float(np.clip(row[m], seeds[m].min(), seeds[m].max())) for m in BMF_TOLERANCE}
    return gap(nearest, row, BMF_TOLERANCE)


def reproduce(
    rows: list[dict[str, Any]],
    runner: Runner,
    dmf_epochs: int,
    gaps: dict[str, list[float]],
) -> None:
    """Print one data set's part of one table, and add its gaps to `gaps`."""
    data, model = rows[0]["data"], rows[0]["model"]
    outcomes = runner.run([model_text(row, dmf_epochs) for row in rows])
    results = {outcome.label: outcome.pooled for outcome in outcomes}
    p_values = {
        metric: pda.lower_than_highest(results, f"{metric}@{K}") for metric in ("ARP", "PL")
    }
    lines = []
    for row, outcome in zip(rows, outcomes, strict=True):
        marked = tuple(m for m, p in p_values.items() if p[outcome.label] < SIGNIFICANT)
        lines.append([outcome.label, *cells(outcome.pooled, row, marked)])
        ours, kind = figures_of(outcome.pooled), (row["framework"], model)
        if kind == ("lenskit", "UserKNN") and data in SCENARIOS:
            gaps.setdefault("LensKit UserKNN, scenarios", []).append(gap(ours, row, KNN_TOLERANCE))
        elif kind == ("lenskit", "UserKNN"):
            flawed = with_artefact(row, runner.folds())
            lines.append(["  without the items that LensKit 0.14 lost [core]", *cells(flawed, row)])
            if data == "book-crossing":
                right = WITHOUT_ARTEFACT[row["min_sim"], row["min_nbrs"]]
                gaps.setdefault("Book-Crossing, right figures", []).append(
                    gap(ours, right, KNN_TOLERANCE)
                )
                gaps.setdefault("Book-Crossing, published", []).append(
                    gap(figures_of(flawed), row, KNN_TOLERANCE)
                )
        elif kind == ("cornac", "BMF"):
            distance = gap(ours, row, BMF_TOLERANCE)
            distance = distance if distance <= 1 else gap_over_seeds(outcome.label, runner, row)
            gaps.setdefault("Cornac BMF", []).append(distance)
    print_table((f"Table {TABLES[model][data in SCENARIOS]}: {data}", *DIGITS), lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=list(PUBLISHED_DMF), help="default: all")
    parser.add_argument("--models", nargs="+", choices=list(TABLES), default=list(TABLES))
    parser.add_argument("--ml-1m", type=Path, default=DATA / "ml-1m" / "ratings.dat")
    parser.add_argument("--dmf-epochs", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("out/daniil"), help="where cells are kept")
    arguments = parser.parse_args()
    names = arguments.data or list(PUBLISHED_DMF)
    if not arguments.data and not arguments.ml_1m.exists():
        print("MovieLens 1M is left out: give its ratings.dat with --ml-1m.\n")
        names.remove("ml-1m")
    print(f"Published figures in brackets. * Below the highest, at p < {SIGNIFICANT}.\n")
    published, gaps = published_rows(), {}
    for model in arguments.models:
        for data in names:
            rows = [row for row in published if (row["data"], row["model"]) == (data, model)]
            reproduce(
                rows, Runner(data, arguments.ml_1m, arguments.out), arguments.dmf_epochs, gaps
            )
    targets = Targets()
    for name, distances in gaps.items():
        targets.at_most(
            f"{name}: largest gap of {len(distances)} rows, in tolerances", max(distances), 1
        )
    targets.finish()


if __name__ == "__main__":
    main()
