"""Updating against refitting, visitors against users, and repeats: `python -m benchmarks.replay`.

Cells are stored under generated/, so a rerun resumes.
"""

import pda_plugins as pda
from benchmarks.logs import DATA, STUDIES
from benchmarks.targets import Targets
from pda_plugins.data.overlap import pair_places
from pda_plugins.data.replay import replay_split
from pda_plugins.models.contract.refitting import choose_and_refit
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.terminal import print_table
from pda_plugins.study.definition import read_definition

MOST_LOST = {"AutoPDA": 0.03, "PDA": 0.05}


def recalls(study: dict, name: str) -> dict[str, dict[str, str | float]]:
    """By log and model: Recall@20, and under "MODEL interval" its 95% interval."""
    done = pda.run_study(study, f"generated/{name}", data_dir=DATA, report=False)
    found: dict[str, dict[str, str | float]] = {}
    for comparison in done.comparisons:
        found[comparison.dataset] = {}
        for label, row in Analysis(comparison).uncertainty["Recall@20"].iterrows():
            found[comparison.dataset][label] = row["mean"]
            found[comparison.dataset][f"{label} interval"] = f"{row.low:.4f} to {row.high:.4f}"
    return found


def visitors_over_users(text: str, log: pda.Interactions) -> float:
    """The recall of known users in the replayed rows, served by history over served by id."""
    replay = replay_split(log)
    model = choose_and_refit(pda.build_model(text), replay.train)
    is_known = replay.test.user_ids.isin(replay.train.user_ids)[replay.test.users]
    rows = replay.test.take(is_known & ~pair_places(replay.train, replay.test)[1])
    history = replay.train.to_frame()[["user", "item", "timestamp"]]
    history = history[history.user.isin(rows.user_ids)]
    by_history, by_id = (
        pda.evaluate(lists, replay.train, rows, metrics="Recall").summary["Recall@20"]
        for lists in (model.recommend(history=history), model.recommend(rows.user_ids))
    )
    return by_history / by_id


def main() -> None:
    study, targets = read_definition(STUDIES / "replay.yaml"), Targets()
    updated = recalls(study, "replay")
    refitting = {"split": {"kind": "replay", "refit": True}, "models": list(MOST_LOST)}
    refitted = recalls(study | refitting, "replay-refit")
    rows = []
    for section in study["data"]:
        name, log = section["name"], pda.read_interactions(DATA / section["log"])
        for model, most_lost in MOST_LOST.items():
            ours, theirs = float(updated[name][model]), float(refitted[name][model])
            visitors = visitors_over_users(model, log)
            figures = (f"{ours:.4f}", str(updated[name][f"{model} interval"]), f"{theirs:.4f}")
            rows.append((name, model, *figures, f"{ours / theirs:.3f}", f"{visitors:.3f}"))
            targets.at_least(f"{name}, {model}: update / refit", ours / theirs, 1 - most_lost)
            targets.at_least(f"{name}, {model}: visitor / user", visitors, 0.95)
        decayed = (f"{updated[name]['DecayPop']:.4f}", str(updated[name]["DecayPop interval"]))
        rows.append((name, "DecayPop", *decayed, "", "", ""))
    header = ("Log", "model", "updated", "interval", "refitted", "ratio", "visitors")
    print_table(header, rows, left=2)

    retail = [section for section in study["data"] if section["name"] == "Online Retail"]
    repeating: dict = {
        "data": retail,
        "repeats": True,
        "models": ["AutoPDA", "BuyAgain", "DecayPop"],
    }
    for split in ("replay", {"kind": "stage", "min_count": 10}):
        (found,) = recalls(study | repeating | {"split": split}, "repeats").values()
        for model in repeating["models"]:
            print(
                f"With repeats, {split}: {model} {found[model]:.4f} ({found[f'{model} interval']})"
            )
        lead = float(found["AutoPDA"]) / float(found["BuyAgain"])
        targets.at_least(f"With repeats, {split}: AutoPDA / BuyAgain", lead, 1)
    targets.finish()


if __name__ == "__main__":
    main()
