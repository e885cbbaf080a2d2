"""Running one cell, in whichever process."""

import json
import logging
import sys
import threading
import time
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial

from pda_plugins.data.errors import InputError
from pda_plugins.data.replay import Replay
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.record import FitRecord
from pda_plugins.study.budget import for_judged_users
from pda_plugins.study.cells import Cell, Failure, Fit
from pda_plugins.study.datasets import Dataset
from pda_plugins.study.judge import judge
from pda_plugins.study.replaying import Replayed, replay
from pda_plugins.study.tracing import trace
from pda_plugins.study.tuning import Build, fit_tuned, search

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
    build = partial(cell.build, threads=threads, progress=progress)
    steps: dict[str, dict[str, float]] = {}
    if isinstance(split, Replay):
        model, evaluation, steps, seconds = _replay(cell, split, build)
    else:
        start = time.perf_counter()
        if cell.variant.tune:
            model = fit_tuned(cell, split.train, split.validation, build)
        else:
            model = build({}).fit(split.train, split.validation)
        model = for_judged_users(model, split.test)
        seconds = {"fit": time.perf_counter() - start}
        evaluation, judging_seconds = judge(
            model, split.test, cell.judging, split.validation, with_degeneracy=True
        )
        seconds |= judging_seconds
    curves = None if cell.frontier is None else trace(model, split, cell.frontier, cell.judging)
    # As they will come back from the store, so that a resumed study equals an unbroken one.
    stored = json.dumps([model.effective_options(), _record(model).as_details()], default=str)
    options, details = json.loads(stored)
    return Fit(options, details, evaluation, seconds, steps, curves)


def _replay(cell: Cell, split: Replay, build: Build) -> Replayed:
    if not cell.variant.tune:
        return replay(build({}), split, cell.judging)
    if cell.variant.tuning is not None and cell.variant.tuning.metric == "RMSE":
        raise InputError("A replay judges lists, and gives no RMSE. Tune by Recall@20 or the like.")
    earlier = split.one_earlier()
    tuned = search(
        cell, lambda options, judging: replay(build(options), earlier, judging).evaluation
    )
    done = replay(build(tuned.options), split, cell.judging)
    tuned.note_in(done.model.record)
    return done


def _record(model: Recommender) -> FitRecord:
    notes = model.record.notes
    if model.record.task.repeats and not model.log.repeats:
        notes += ("It is meant for repeats, but seen items are hidden here. Give --repeats.",)
    return replace(
        model.record,
        engine=model.record.engine or "core",
        chosen=model.chosen_options(),
        notes=notes,
        personalised=model.personalised,
        depends_on_seed=model.depends_on_seed,
    )
