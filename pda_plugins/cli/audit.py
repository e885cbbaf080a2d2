"""`pda audit`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pda_plugins.cli import flags


def audit(
    lists: Annotated[Path, Argument(help="Ranked lists: user, item, and rank or score.")],
    train: Annotated[Path, Option(help="The log that the model learned from.")],
    test: Annotated[Path | None, Option(help="Held-out rows, for accuracy.")] = None,
    validation: Annotated[Path | None, Option(help="Rows that count as seen.")] = None,
    k: flags.Cutoffs = None,
    min_rating: flags.MinRating = None,
    popularity: Annotated[
        Literal["train", "recent"], Option(help="Over all training rows, or their last stage.")
    ] = "train",
    user: flags.User = None,
    item: flags.Item = None,
    rating: flags.Rating = None,
    timestamp: flags.Timestamp = None,
    time_format: flags.TimeFormat = None,
    json: flags.Json = False,
) -> None:
    """Evaluate lists that any tool wrote. The column flags describe the logs."""
    from pda_plugins import InputError, evaluate, read_lists
    from pda_plugins.report.machine import print_json
    from pda_plugins.report.terminal import print_evaluation

    try:
        ranked = read_lists(lists)
    except InputError:
        if user is None and item is None:
            raise
        ranked = read_lists(lists, user=user, item=item)
    columns = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    logs = {
        name: flags.read_log(path, time_format=time_format, **columns)
        for name, path in {"train": train, "test": test, "validation": validation}.items()
        if path is not None
    }
    result = evaluate(ranked, k=k or 20, min_rating=min_rating, popularity=popularity, **logs)  # type: ignore[arg-type]
    if json:
        print_json(result.summary)
    else:
        print_evaluation(result)
