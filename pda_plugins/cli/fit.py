"""`pda fit`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from pda_plugins.cli import flags


def fit(
    data: flags.Data,
    out: Annotated[Path, Option(dir_okay=False, help="The model file to write.")],
    model: Annotated[str, Option("--model", "-m", help="E.g. 'PDA(gamma=0.1)'.")] = "PDA",
    min_count: flags.MinCount = 1,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    start: flags.Start = None,
    end: flags.End = None,
    user: flags.User = None,
    item: flags.Item = None,
    rating: flags.Rating = None,
    timestamp: flags.Timestamp = None,
    time_format: flags.TimeFormat = None,
) -> None:
    """Choose the epochs on the latest rows, refit on all rows, and save the model."""
    from pda_plugins import InputError, k_core
    from pda_plugins.study.refit import choose_and_refit
    from pda_plugins.study.spec import build_model, parse_model

    logger = logging.getLogger(__name__)
    if parse_model(model).framework is not None:
        raise InputError(f"{model} is saved by its framework. `pda models` lists ours.")
    if out.exists() and data.exists() and out.samefile(data):
        raise InputError(f"--out would overwrite the log {data}.")
    unfitted = build_model(model, seed=seed, threads=threads)
    columns = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    log = flags.read_log(data, start, end, time_format=time_format, **columns)
    if min_count > 1:
        n_rows, log = len(log), k_core(log, min_count)
        logger.info("%s rows fall below --min-count.", f"{n_rows - len(log):,}")
    out.parent.mkdir(parents=True, exist_ok=True)
    fitted = choose_and_refit(unfitted, log)
    fitted.save(out)
    print(f"Saved {fitted}, fitted on {fitted.train}, as {out}")
