"""Keeping the parts of a ready-made split apart."""

import logging

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_choice
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions

_TOLERATED = 0.01  # real logs hold a few rows twice, and a split can part those
logger = logging.getLogger(__name__)


def without_seen_pairs(
    name: str, held_out: Interactions, earlier: dict[str, Interactions | None], overlap: str
) -> Interactions:
    """The held-out rows whose user-item pair is in none of the `earlier` parts, given by name.

    A pair that comes again at another time is a repeat, and no list may show it. A row that stands
    in two parts is a leak, which is refused unless `overlap` is "drop".
    """
    check_choice("overlap", overlap, ("error", "drop"))
    for other_name, other in earlier.items():
        if other is None:
            continue
        places = pair_places(other.distinct, held_out)
        is_seen = places >= 0
        if not is_seen.any():
            continue
        if is_seen.all():
            raise InputError(
                f"Every {name} row has a user and an item that stand together in the {other_name} "
                "rows too, so nothing is held out. Check that these are different parts of a split."
            )
        if overlap == "error":
            _refuse_leak(name, held_out, other_name, other.distinct, places)
        message = "%s %s rows repeat a pair of the %s rows, and are left out."
        logger.info(message, f"{is_seen.sum():,}", name, other_name)
        held_out = held_out.take(~is_seen)
    return held_out


def pair_places(pairs: Interactions, rows: Interactions) -> Array:
    """For each of the `rows`, the position of its pair among the distinct `pairs`, or -1."""
    users = find(pairs.user_ids, rows.user_ids)[rows.users]
    items = find(pairs.item_ids, rows.item_ids)[rows.items]
    known, wanted = pairs.pair_keys, users.astype(np.int64) * pairs.n_items + items
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where((users >= 0) & (items >= 0) & (known[places] == wanted), places, -1)


def _refuse_leak(
    name: str, held_out: Interactions, other_name: str, other: Interactions, places: Array
) -> None:
    is_same_row = places >= 0
    evidence = "Without timestamps, a leak cannot be told from pairs that came again."
    if held_out.timestamps is not None and other.timestamps is not None:
        is_same_row &= held_out.timestamps == other.timestamps[places]
        evidence = "Their times are the same too, so the split leaks."
    share = is_same_row.mean()
    if share > _TOLERATED:
        raise InputError(
            f"{is_same_row.sum():,} of the {len(held_out):,} {name} rows ({share:.0%}) "
            f"are also {other_name} rows. {evidence} Mend the split or, if the log really repeats "
            f"them, leave them out of the {name} rows with overlap='drop' (--overlap drop)."
        )
