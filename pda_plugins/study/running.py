"""Running the cells that are missing, and gathering all of them into comparisons."""

import logging
from collections import defaultdict

from pda_plugins.study.cells import Cell, Failure, Fit
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.executors import run_locally, run_on_dask
from pda_plugins.study.outcomes import Outcome, Run
from pda_plugins.study.planning import Plan
from pda_plugins.study.store import Store

FEW_USERS = 200
logger = logging.getLogger(__name__)


def run_plan(
    plan: Plan,
    store: Store | None = None,
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> list[Comparison]:
    """A comparison for each data set. A cell that fails is recorded, and the others go on."""
    cells = {cell.key: cell for cell in plan.cells}
    for name, n_users in plan.test_users.items():
        logger.info("%s: %s", name, plan.split_notes[name][plan.seeds[0]][-1])
        if n_users < FEW_USERS:
            logger.warning("Only %s test users in %s: differences may be noise.", n_users, name)
    results: dict[str, Fit | Failure] = {}
    if store is not None:
        results = {key: fit for key in cells if (fit := store.get(key)) is not None}
    missing = [cell for key, cell in cells.items() if key not in results]
    logger.info("Running %s of %s cells.", len(missing), len(cells))
    if scheduler is not None and missing:
        finished = run_on_dask(missing, plan.datasets, scheduler)
    else:
        finished = run_locally(missing, plan.datasets, workers, threads)
    for cell, result in finished:
        results[cell.key] = result
        if isinstance(result, Failure):
            logger.error("[%s/%s] %s failed: %s", len(results), len(cells), cell, result.cause)
            continue
        if store is not None:
            store.put(cell.key, result)
        logger.info("[%s/%s] %s", len(results), len(cells), cell)
    return _gather(plan, results)


def _gather(plan: Plan, results: dict[str, Fit | Failure]) -> list[Comparison]:
    cells_of: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in plan.cells:
        cells_of[cell.dataset, cell.variant.label].append(cell)
    comparisons = []
    for name, variants in plan.variants.items():
        notes, outcomes = plan.split_notes[name], []
        for variant in variants:
            runs: dict[int, Run] = {seed: Run(seed, notes[seed][-1]) for seed in plan.seeds}
            failures = {}
            for cell in cells_of[name, variant.label]:
                if isinstance(result := results[cell.key], Failure):
                    failures[cell.seed, cell.fold] = result
                else:
                    runs[cell.seed].folds.append((cell.fold, notes[cell.seed][cell.split], result))
            outcomes.append(Outcome(variant, list(runs.values()), failures))
        log, split = plan.datasets[name].log, notes[plan.seeds[0]][-1]
        if any(own[-1] != split for own in notes.values()):
            split += f" These are the sizes under seed {plan.seeds[0]}."
        settings = (plan.judging, plan.study.baseline, plan.identities[name], plan.frontier)
        comparisons.append(Comparison(name, log, split, outcomes, *settings))
    return comparisons
