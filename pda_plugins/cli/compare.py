"""`pda compare`."""

from typing import Annotated, Literal

from typer import Option

from pda_plugins.cli import flags
from pda_plugins.cli.run import show
from pda_plugins.data.errors import InputError

DEFAULT_MODELS = ["PDA", "PD", "BPRMF", "DecayPop", "MostPop", "AutoPDA"]
_MODEL_HELP = f"E.g. 'PDA(gamma=0.1)' or cornac:BPR; repeatable [{', '.join(DEFAULT_MODELS)}]."
_SPLIT_HELP = (
    "Hold out the last stage [default], rows from --at, random rows, each user's last item, "
    "a fifth of each user's items in --folds user folds, the folds of --fold-column, "
    "each of --steps of one --horizon (rolling), or the last tenth as it came (replay)."
)
_FRONTIER_HELP = "Show what less bias costs, by a metric or a budget: Gini, or 'Gini<=0.9'."
_METHOD_HELP = "A method for --frontier, e.g. prices or XQuAD; repeatable [all that apply]."


@flags.reading(flags.DATES, flags.COLUMNS)
def compare(
    data: flags.Data,
    model: Annotated[list[str] | None, Option("--model", "-m", help=_MODEL_HELP)] = None,
    out: flags.Folder = None,
    k: flags.Cutoffs = None,
    min_count: flags.MinCount = 1,
    split: Annotated[
        Literal["stage", "time", "random", "last", "users", "column", "rolling", "replay"] | None,
        Option(help=_SPLIT_HELP),
    ] = None,
    folds: Annotated[int | None, Option(min=1, help="Number of user folds [5].")] = None,
    fold_column: Annotated[flags.Text, Option(help="Each row's test fold; 0 is never.")] = None,
    at: Annotated[flags.Text, Option(help="Where the time split cuts.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Of rolling [5] or replay [10].")] = None,
    horizon: Annotated[flags.Text, Option(help="The length of a rolling step, e.g. 7d.")] = None,
    repeats: flags.Repeats = None,
    stages: flags.Stages = None,
    stage_by: flags.StageBy = None,
    filter_on: flags.FilterOn = None,
    factors: Annotated[int, Option(min=1, help="Factors of every model that has them.")] = 64,
    min_rating: flags.MinRating = None,
    ties: Annotated[Literal["random", "id"], Option(help="How equal scores rank.")] = "random",
    scenario: flags.Scenario = None,
    seed: flags.Seed = 0,
    seeds: Annotated[
        int, Option(min=1, max=100, help="How many seeds to run, from --seed on. A lead needs 3+.")
    ] = 1,
    baseline: Annotated[flags.Text, Option(help="The report's baseline [the first model].")] = None,
    frontier: Annotated[flags.Text, Option(help=_FRONTIER_HELP)] = None,
    method: Annotated[list[str] | None, Option(help=_METHOD_HELP)] = None,
    report: flags.Report = True,
    workers: Annotated[int, Option(min=1, help="Local processes.")] = 1,
    threads: flags.Threads = None,
    json: flags.Json = False,
    **reading: flags.Text,
) -> None:
    """Split a log, fit models, and show accuracy beside bias."""
    from pda_plugins.report.publishing import run_study
    from pda_plugins.study.planning import Plan

    if method and frontier is None:
        raise InputError("--method picks the curves of --frontier. Give that too.")
    if frontier is not None and json and out is None:
        raise InputError("--json prints no curves. Give --out, which gets them as frontier.csv.")
    splitting = {"kind": split, "min_count": min_count, "n_folds": folds, "column": fold_column}
    splitting |= {"n_stages": stages, "stage_by": stage_by, "filter_on": filter_on, "at": at}
    splitting |= {"n": steps, "horizon": horizon}
    default_models = [*DEFAULT_MODELS, "BuyAgain"] if repeats else DEFAULT_MODELS
    study = {
        "name": "Popularity bias comparison",
        "data": {"log": data, "scenario": scenario, "scenario_seed": seed} | reading,
        "split": splitting,
        "models": list(dict.fromkeys(model or default_models)),
        "seeds": list(range(seed, seed + seeds)),
        "k": k or 20,
        "factors": factors,
        "ties": ties,
        "min_rating": min_rating,
        "repeats": repeats,
        "baseline": baseline,
        "frontier": None if frontier is None else {"metric": frontier, "methods": method or None},
    }
    plan = Plan(study, name_keys=False)
    show(run_study(plan, out, workers=workers, threads=threads, report=report), json)
