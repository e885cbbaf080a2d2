"""Putting the long lists of another tool under a budget on exposure."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import padded
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import append_ids, encode, find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import held_apart
from pda_plugins.data.reading import Data, Table, read_interactions, read_lists
from pda_plugins.engine.lookup import among, repeats
from pda_plugins.evaluation.grid import ListGrid
from pda_plugins.models.contract.lists import as_table
from pda_plugins.models.rerankers.budgets.audience import Audience, within
from pda_plugins.models.rerankers.budgets.calibration import (
    CALIBRATED_USERS,
    Shortlists,
    assumed_weights,
    chances_of,
    fitted_weights,
)
from pda_plugins.models.rerankers.budgets.options import BudgetOptions
from pda_plugins.models.rerankers.budgets.serving import counted_down
from pda_plugins.models.rerankers.budgets.shortlisting import check_shortlists, evenly
from pda_plugins.models.rerankers.budgets.solver import solve
from pda_plugins.popularity.supplied import ItemValues

logger = logging.getLogger(__name__)


def rerank(
    long_lists: Table,
    train: Data,
    budget: str | Sequence[str] = (),
    k: int = 20,
    *,
    validation: Data | None = None,
    floor: int | ItemValues | None = None,
    cap: int | ItemValues | None = None,
) -> pd.DataFrame:
    """`k` items of each user's long list, so that all these lists together meet the budget.

    `long_lists` has user, item, and a rank, a score or both. The result has user, item, rank and a
    score that only gives the order. `budget`, `floor` and `cap` are as in `within_budget`, and are
    measured against `train`. `validation` rows of some of the users calibrate the scores.
    """
    options = BudgetOptions.parse("rerank", {"budget": budget, "k": k, "floor": floor, "cap": cap})
    options.check_is_set()
    for limit in options.limits():
        if not limit.is_priced:
            raise limit.refusal("lists have none")
    log, table = read_interactions(train), read_lists(long_lists)
    # Items and users that training lacks come after its own.
    item_ids = append_ids(log.item_ids, encode(table["item"])[1])[1]
    options.check_bounds(item_ids)
    lengths = table["user"].value_counts()
    check_shortlists((len(lengths), lengths.max()), "Cut the longest lists, or take fewer users.")
    grid = ListGrid(table, item_ids, lengths.max())
    shortlists = _shortlists(grid, table, log)
    if not ((shortlists.items >= 0) & (shortlists.items < log.n_items)).any():
        raise InputError(
            f"No listed item occurs in training. The lists hold {examples(table['item'])}, and "
            f"training has {examples(log.item_ids)}."
        )
    users, everyone = append_ids(log.user_ids, grid.user_ids)
    audience = Audience(log, users, log.by_user.padded(len(everyone)))

    weights = assumed_weights(shortlists.of(evenly(len(users), CALIBRATED_USERS)))
    if validation is not None:
        weights = _calibration(shortlists, grid, log, read_interactions(validation))
    asked = options.for_items(item_ids)
    lists = solve(shortlists.items, chances_of(shortlists, weights), audience, asked).lists
    whose = f"these {len(users):,} users' lists of up to {shortlists.n_ranked:,} items"
    figures = within(audience.read_all(asked.limits, asked.bounds, lists), whose)
    logger.info("The new lists meet the budget, with %s.", figures)
    return as_table(counted_down(lists), grid.user_ids, item_ids)


def _shortlists(grid: ListGrid, table: pd.DataFrame, log: Interactions) -> Shortlists:
    """An item that stands twice counts once. Scores count only if they fall along each list."""
    items = np.where(repeats(grid.items, len(grid.item_ids)), -1, grid.items)
    scores = np.zeros(items.shape)
    if "score" in table:
        given = grid.laid_out(table["score"].to_numpy(float), np.nan)
        if np.isfinite(given[items >= 0]).all() and not (np.diff(given) > 0).any():
            scores = given
        else:
            logger.warning("The scores have gaps or disagree with the ranks, so only ranks count.")
    gaps_last = np.argsort(items < 0, axis=1, kind="stable")
    items, scores = (np.take_along_axis(both, gaps_last, axis=1) for both in (items, scores))
    counts = padded(log.item_counts, len(grid.item_ids))
    return Shortlists(items, np.where(items >= 0, scores, np.nan), items.shape[1], counts)


def _calibration(
    shortlists: Shortlists, grid: ListGrid, log: Interactions, held_out: Interactions
) -> list[float]:
    held_out = held_apart("validation", held_out, {"training": log}, log.repeats or False)
    rows = find(grid.user_ids, held_out.user_ids)
    judged = np.flatnonzero(rows >= 0)
    judged = judged[evenly(len(judged), CALIBRATED_USERS)]
    wanted, sample = held_out.recoded(grid.user_ids, grid.item_ids), shortlists.of(rows[judged])
    hits = among(sample.items, rows[judged], wanted, len(grid.item_ids))
    if not hits.any():
        raise InputError(
            "No validation row is in its user's list, so the rows cannot calibrate. They have the "
            f"users {examples(held_out.user_ids)}; the lists, {examples(grid.user_ids)}."
        )
    return fitted_weights(sample, hits / held_out.by_user.lengths[judged, None])
