"""Keeping the parts of a ready-made split apart."""

import logging

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions

_TOLERATED = 0.01  # real logs hold a few rows twice, and a split can part those
logger = logging.getLogger(__name__)


def held_apart(
    name: str,
    held_out: Interactions,
    earlier: dict[str, Interactions | None],
    repeats: bool | None,
) -> Interactions:
    """The held-out rows that count, given the `earlier` parts by name.

    A pair that comes again at another time is a repeat, which counts only with `repeats`. A row
    that stands in two parts is a leak. That is refused, unless `repeats=False` leaves it out.
    """
    for other_name, other in earlier.items():
        if other is None:
            continue
        places, is_seen = pair_places(other, held_out)
        if not is_seen.any():
            continue
        has_all_pairs = len(held_out.by_user.items) == len(other.by_user.items)
        if is_seen.all() and (has_all_pairs or not repeats):
            raise InputError(
                f"Every {name} row has a user and an item that stand together in the {other_name} "
                "rows too, so nothing is held out. Check that these are different parts of a split."
            )
        if repeats is not False:
            _refuse_leak(name, held_out, other_name, other, places, is_seen, repeats)
        if not repeats:
            message = "%s %s rows repeat a pair of the %s rows, and are left out."
            logger.info(message, f"{is_seen.sum():,}", name, other_name)
            held_out = held_out.take(~is_seen)
    return held_out


def pair_places(log: Interactions, rows: Interactions) -> tuple[Array, Array]:
    """For each of the `rows`: where its pair stands in `log.by_user`, and whether it is there."""
    users = find(log.user_ids, rows.user_ids)[rows.users]
    items = find(log.item_ids, rows.item_ids)[rows.items]
    return log.by_user.locate(np.where(users < 0, log.n_users, users), items)


def _refuse_leak(
    name: str,
    held_out: Interactions,
    other_name: str,
    other: Interactions,
    places: Array,
    is_seen: Array,
    repeats: bool | None,
) -> None:
    if held_out.timestamps is not None and other.timestamps is not None:
        times, places = held_out.timestamps[is_seen], places[is_seen]
        first_times = other.distinct.times("A check of the split")
        n_shared = ((times == first_times[places]) | (times == other.last_times[places])).sum()
        advice = (
            "Their times are the same too, so the split leaks. Mend it or, if the log really holds "
            "rows twice, leave them out with repeats=False (--no-repeats)."
        )
    elif repeats:
        return
    else:
        n_shared = is_seen.sum()
        advice = (
            "Without timestamps, a leak cannot be told from pairs that came again. Mend the split, "
            "or say whether such pairs count, with repeats=True or False (--repeats, --no-repeats)."
        )
    if n_shared > _TOLERATED * len(held_out):
        raise InputError(
            f"{n_shared:,} of the {len(held_out):,} {name} rows ({n_shared / len(held_out):.0%}) "
            f"are also {other_name} rows. {advice}"
        )
