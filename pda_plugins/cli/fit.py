"""`pda fit`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pda_plugins.cli import budget_flags, flags

if TYPE_CHECKING:
    from pda_plugins import Recommender


@flags.reading(flags.DATES, flags.COLUMNS)
def fit(
    data: flags.Data,
    out: Annotated[Path, Option(dir_okay=False, help="The model file to write.")],
    model: Annotated[
        flags.Text,
        Option("--model", "-m", help="E.g. 'PDA(gamma=0.1)' [AutoPDA; PDG without timestamps]."),
    ] = None,
    horizon: Annotated[flags.Text, Option(help="How long lists must last, e.g. 1d.")] = None,
    repeats: flags.Repeats = None,
    budget: budget_flags.Limits = None,
    floor: budget_flags.Floor = None,
    cap: budget_flags.Cap = None,
    audience: Annotated[
        Path | None, Option(help="A file of the users whom the budget is for [all].")
    ] = None,
    k: Annotated[int, Option("-k", min=1, help="The list length that the budget is for.")] = 20,
    min_count: flags.MinCount = 1,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    **reading: flags.Text,
) -> None:
    """Choose options on the latest rows, refit on all rows, and save the model."""
    from pda_plugins import Budgeted, InputError, k_core
    from pda_plugins.data.reading import read_ids
    from pda_plugins.models.contract.refitting import choose_and_refit
    from pda_plugins.models.contract.storage import check_target
    from pda_plugins.study.spec import build_model, parse_model

    def build(text: str) -> "Recommender":
        if parse_model(text).innermost.framework is not None:
            raise InputError(f"{text} is saved by its framework. `pda models` lists ours.")
        stated = {"horizon": horizon, "repeats": repeats}
        options = {name: value for name, value in stated.items() if value is not None}
        built = build_model(text, options, seed=seed, threads=threads)
        return Budgeted(built, k=k, seed=seed, threads=threads, **limits) if limits else built

    check_target(out)
    limits = budget_flags.as_options(budget, floor, cap)
    if audience is not None:
        if not limits:
            raise InputError("--audience needs --budget, --floor or --cap.")
        limits["users"] = read_ids(audience, "user")
    build(model or "AutoPDA")  # a mistake in the text shows before the log is read
    log = flags.read_log(data, **reading)
    if min_count > 1:
        n_rows, log = len(log), k_core(log, min_count)
        logging.getLogger(__name__).info(
            "%s rows fall below --min-count.", f"{n_rows - len(log):,}"
        )
    unfitted = build(model or ("PDG" if log.timestamps is None else "AutoPDA"))
    fitted = choose_and_refit(unfitted, log)
    fitted.save(out)
    print(f"Saved {fitted}, fitted on {fitted.log}, as {out}")
