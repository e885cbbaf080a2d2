"""`pda compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from pda_plugins.cli import flags
from pda_plugins.data.errors import InputError

if TYPE_CHECKING:
    from pda_plugins.data.splits import Split
    from pda_plugins.study.contest import Contest

DEFAULT_MODELS = ["PDA", "PD", "BPRMF", "DecayPop", "MostPop"]
_MODEL_HELP = f"E.g. 'PDA(gamma=0.1)' or cornac:BPR; repeatable [{', '.join(DEFAULT_MODELS)}]."
_SPLIT_HELP = (
    "Hold out the last stage [default], rows from --at, random rows, each user's last item, "
    "a fifth of each user's items in --folds user folds, or the folds of --fold-column."
)


def compare(
    data: flags.Data,
    model: Annotated[list[str] | None, Option("--model", "-m", help=_MODEL_HELP)] = None,
    out: flags.Folder = None,
    k: flags.Cutoffs = None,
    min_count: flags.MinCount = 1,
    split: Annotated[
        Literal["stage", "time", "random", "last", "users", "column"] | None,
        Option(help=_SPLIT_HELP),
    ] = None,
    folds: Annotated[int | None, Option(min=1, help="Number of user folds [5].")] = None,
    fold_column: Annotated[flags.Text, Option(help="Each row's test fold; 0 is never.")] = None,
    at: Annotated[flags.Text, Option(help="Where the time split cuts.")] = None,
    stages: Annotated[int | None, Option(min=2, help="Stages of the stage split [10].")] = None,
    stage_by: Annotated[
        Literal["time", "size"] | None, Option(help="What its stages have equally much of [time].")
    ] = None,
    filter_on: Annotated[
        Literal["train", "all"] | None, Option(help="Rows that its --min-count counts [train].")
    ] = None,
    factors: Annotated[int, Option(min=1, help="Factors of every model that has them.")] = 64,
    min_rating: flags.MinRating = None,
    ties: Annotated[Literal["random", "id"], Option(help="How equal scores rank.")] = "random",
    scenario: flags.Scenario = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    start: flags.Start = None,
    end: flags.End = None,
    user: flags.User = None,
    item: flags.Item = None,
    rating: flags.Rating = None,
    timestamp: flags.Timestamp = None,
    time_format: flags.TimeFormat = None,
    json: flags.Json = False,
) -> None:
    """Split a log, fit models, and show accuracy beside bias."""
    import pda_plugins as pda
    from pda_plugins.study.contest import Contest
    from pda_plugins.study.plan import SplitPlan

    given = {"n_stages": stages, "stage_by": stage_by, "filter_on": filter_on, "at": at}
    given |= {"n_folds": folds, "column": fold_column, "min_count": min_count}
    plan = SplitPlan(split, {name: value for name, value in given.items() if value is not None})
    contest = Contest(model or DEFAULT_MODELS, k or [20], factors, seed, threads, min_rating, ties)
    columns = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    log = flags.read_log(data, start, end, time_format=time_format, **columns)
    if scenario is None:
        splits, name = plan.apply(log, data, seed), data.name
    else:
        splits = plan.apply(pda.scenario(log, scenario, seed), data, seed)
        name = f"{data.name}, with the made-up ratings of scenario {scenario}"
    run_and_show(contest, splits, name, out, json)


def run_and_show(
    contest: "Contest", splits: list["Split"], dataset: str, out: Path | None, json: bool
) -> None:
    import logging

    from pda_plugins.report.machine import print_json
    from pda_plugins.report.terminal import print_comparison
    from pda_plugins.study.comparison import describe_splits
    from pda_plugins.study.store import save_results

    logger = logging.getLogger(__name__)
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)  # fails now, not after the work
    if json:
        logger.info("%s", describe_splits(splits))
    comparison = contest.run(splits, dataset)
    if json:
        print_json(comparison.to_frame().to_dict("records"))
    else:
        print_comparison(comparison)
    if out is not None and comparison.finished:
        logger.info("Wrote %s", save_results(comparison, out))
    errors = [outcome.error for outcome in comparison.outcomes if outcome.error is not None]
    if errors:
        raise Exit(2 if all(isinstance(error, InputError) for error in errors) else 1)
