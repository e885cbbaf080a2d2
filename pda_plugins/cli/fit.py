"""`pda fit`."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from pda_plugins.cli import flags


@flags.reading(flags.DATES, flags.COLUMNS)
def fit(
    data: flags.Data,
    out: Annotated[Path, Option(dir_okay=False, help="The model file to write.")],
    model: Annotated[str, Option("--model", "-m", help="E.g. AutoPDA, 'PDA(gamma=0.1)'.")] = "PDA",
    budget: Annotated[
        list[str] | None, Option(help="A limit on bias, e.g. 'Coverage>=0.3'; repeatable.")
    ] = None,
    k: Annotated[int, Option("-k", min=1, help="The list length that the budget is for.")] = 20,
    min_count: flags.MinCount = 1,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    **reading: flags.Text,
) -> None:
    """Choose options on the latest rows, refit on all rows, and save the model."""
    from pda_plugins import InputError, k_core
    from pda_plugins.models.storage import check_target
    from pda_plugins.study.refit import choose_and_refit
    from pda_plugins.study.spec import build_model, parse_model

    logger = logging.getLogger(__name__)
    if parse_model(model).innermost.framework is not None:
        raise InputError(f"{model} is saved by its framework. `pda models` lists ours.")
    check_target(out)
    build = partial(build_model, model, seed=seed, threads=threads)
    build()  # a mistake in the text shows before the log is read
    log = flags.read_log(data, **reading)
    if min_count > 1:
        n_rows, log = len(log), k_core(log, min_count)
        logger.info("%s rows fall below --min-count.", f"{n_rows - len(log):,}")
    fitted = choose_and_refit(build, log, budget or [], k)
    fitted.save(out)
    print(f"Saved {fitted}, fitted on {fitted.train}, as {out}")
