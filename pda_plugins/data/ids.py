"""Turning users' ids into codes and back.

Ids keep the type that they came in, and match by their text: 7 is "7", but "007" is not. Codes
follow the order of the ids, so nothing computed from them depends on the order of rows.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError


def as_ids(values: Any) -> pd.Index:
    """One id or many, as an index."""
    if isinstance(values, pd.Index):
        return values
    if isinstance(values, pd.DataFrame):  # which would give the names of its columns
        raise InputError("Give ids as a list or as one column of a table, not as the whole table.")
    if not pd.api.types.is_list_like(values):
        values = [values]
    elif not hasattr(values, "dtype"):
        values = list(values)
    return pd.Index(values, tupleize_cols=False)


def id_text(ids: pd.Index) -> pd.Index:
    if ids.inferred_type in ("string", "integer"):
        return ids if ids.inferred_type == "string" else ids.astype(str)
    # pandas turns a column of integers into floats at the slightest cause.
    whole = (int(i) if isinstance(i, float) and i.is_integer() else i for i in ids)
    return pd.Index([str(i) for i in whole], dtype=object)


def encode(values: Any) -> tuple[Array, pd.Index]:
    """The code of each value, -1 if it is missing, and the distinct ids in order."""
    if (numbers := _plain_numbers(values)) is not None:
        codes, ids = encode(numbers)
        return codes, ids.astype(str)
    codes, distinct = pd.factorize(values)
    ids = pd.Index(np.asarray(distinct), tupleize_cols=False)
    if ids.inferred_type == "integer":
        order = ids.argsort()
    else:
        text = id_text(ids)
        if text.has_duplicates:
            merged, ids = encode(text)
            return recode(codes, merged), ids
        order = _text_order(text)
    return recode(codes, np.argsort(order)), ids[order]


def _plain_numbers(values: Any) -> Array | None:
    """A file's ids as numbers, which hash far faster, if each is just how Python writes one."""
    if pd.ArrowDtype(pa.string()) != getattr(values, "dtype", None):
        return None
    text = pa.array(values)
    if text.null_count or not pc.all(pc.ascii_is_decimal(text)).as_py():
        return None
    with_zero = pc.filter(text, pc.starts_with(text, "0"))
    if pc.any(pc.not_equal(with_zero, "0")).as_py():
        return None
    try:
        return text.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:  # too long
        return None


def _text_order(text: pd.Index) -> Array:
    """As numbers where all ids are digits, otherwise as text."""
    if _all_digits(text):
        bare = pc.utf8_ltrim(spelled := pa.array(text), "0")
        keys = {"length": pc.utf8_length(bare), "number": bare, "text": spelled}
        return pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()
    return text.argsort()


def _all_digits(ids: pd.Index) -> bool:
    return ids.inferred_type == "string" and all(map(str.isdecimal, ids))


def recode(codes: Array, new_codes: Array) -> Array:
    """Replace each code `c` by `new_codes[c]`, keeping -1."""
    return np.append(new_codes, -1).astype(np.int32)[codes]


def find(ids: pd.Index, wanted: Any) -> Array:
    """The position in `ids` of each wanted id, or -1."""
    wanted = as_ids(wanted)
    if ids.inferred_type == wanted.inferred_type and ids.inferred_type in ("string", "integer"):
        if len(wanted) == 1:  # as frameworks ask, for whom get_indexer's checks are slow
            return np.array([ids.get_loc(wanted[0]) if wanted[0] in ids else -1], np.int32)
        return ids.get_indexer(wanted).astype(np.int32)
    codes, distinct = pd.factorize(wanted)
    text = id_text(pd.Index(np.asarray(distinct), tupleize_cols=False))
    return recode(codes, id_text(ids).get_indexer(text))


def compact(codes: Array, ids: pd.Index) -> tuple[Array, pd.Index]:
    """Drop the ids that no code refers to."""
    used = np.zeros(len(ids), bool)
    used[codes] = True
    if used.all():
        return codes, ids
    new_codes, kept = np.cumsum(used) - 1, ids[used]
    if _all_digits(kept) and not _all_digits(ids):  # they now sort as numbers
        order, kept = encode(kept)
        new_codes = recode(new_codes, order)
    return recode(codes, new_codes), kept


def append_ids(ids: pd.Index, wanted: pd.Index) -> tuple[Array, pd.Index]:
    """The code of each of the distinct `wanted` ids, and `ids` with the new ones at their end."""
    codes = find(ids, wanted)
    is_new = codes < 0
    if not is_new.any():
        return codes, ids
    codes[is_new] = len(ids) + np.arange(is_new.sum())
    new = wanted[is_new]
    if ids.inferred_type != new.inferred_type:
        new = id_text(new)
        numbers = _plain_numbers(pd.Series(new, dtype=pd.ArrowDtype(pa.string())))
        if ids.inferred_type == "integer" and numbers is not None:
            return codes, ids.append(pd.Index(numbers))
        ids = id_text(ids)
    return codes, ids.append(new)
