"""Running one cell, in whichever process."""

import json
import logging
import sys
import threading
import time
from contextlib import redirect_stdout

from pda_plugins.data.errors import InputError
from pda_plugins.study.cells import Cell, Failure, Fit
from pda_plugins.study.datasets import Dataset
from pda_plugins.study.judge import judge
from pda_plugins.study.tuning import fit_tuned

# Frameworks change the working folder and global seeds, so a process runs one cell at a time.
_ONE_AT_A_TIME = threading.Lock()
logger = logging.getLogger(__name__)


def run_cell(
    cell: Cell, dataset: Dataset, threads: int | None, progress: bool = False
) -> Fit | Failure:
    try:
        with _ONE_AT_A_TIME, redirect_stdout(sys.stderr):
            return _fit(cell, dataset, threads, progress)
    except InputError as error:
        return Failure(str(error), is_mistake=True)
    except ModuleNotFoundError as error:
        return Failure(f"It needs the package {error.name}, which is not installed.", True)
    except Exception as error:
        logger.debug("%s failed", cell, exc_info=True)
        return Failure(f"{type(error).__name__}: {error}")


def _fit(cell: Cell, dataset: Dataset, threads: int | None, progress: bool) -> Fit:
    if differences := cell.variant.versions().items() ^ cell.versions.items():
        packages = ", ".join(sorted({name for name, _ in differences}))
        raise InputError(f"This worker's versions of {packages} are not the study's.")
    split = dataset.splits(cell.seed)[cell.split]
    model, start = cell.build(None, threads, progress), time.perf_counter()
    if cell.variant.tune:
        model = fit_tuned(cell, split.train, split.validation, threads=threads, progress=progress)
    else:
        model.fit(split.train, split.validation)
    seconds = {"fit": time.perf_counter() - start}
    evaluation, judging_seconds = judge(
        model, split.test, cell.judging, split.validation, with_degeneracy=True
    )
    details = {"engine": "core", "personalised": model.personalised} | model.details
    details["depends_on_seed"] = model.depends_on_seed
    details["chosen"] = model.chosen_options()
    # As they will come back from the store, so that a resumed study equals an unbroken one.
    options, details = json.loads(json.dumps([model.effective_options(), details], default=str))
    return Fit(options, details, evaluation, seconds | judging_seconds)
