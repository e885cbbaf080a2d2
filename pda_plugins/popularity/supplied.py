"""Popularity values that the user supplies."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import find, id_text
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import read_item_values

ItemValues: TypeAlias = Mapping[Any, float] | pd.Series | pd.DataFrame | Interactions | Path


def read_supplied(values: Any) -> Any:
    """A table or a `Path` as the log or the values by item that it holds; anything else as is."""
    is_table = hasattr(values, "__arrow_c_stream__") or hasattr(values, "tocsr")
    if isinstance(values, Path | pd.DataFrame) or (is_table and not isinstance(values, pd.Series)):
        return read_item_values(values)
    return values


def as_item_values(values: ItemValues, what: str = "popularity") -> dict[str, float]:
    """Values by the text of the item id, from a mapping, an item-value table or a log to count."""
    values = read_supplied(values)
    if isinstance(values, Interactions):
        values = pd.Series(values.item_counts, values.item_ids)
    if not isinstance(values, Mapping | pd.Series):
        raise InputError(f"Give {what} as item: value pairs, not as {type(values).__name__}.")
    series = pd.Series(values)
    ids = id_text(series.index)
    numbers = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = ~(np.isfinite(numbers) & (numbers >= 0))
    if bad.any():
        raise InputError(f"The {what} is negative or not a number for items {examples(ids[bad])}.")
    if ids.has_duplicates:
        raise InputError(f"The {what} is given twice for items {examples(ids[ids.duplicated()])}.")
    return dict(zip(ids, numbers.tolist(), strict=True))


def align(values: dict[str, float], item_ids: pd.Index) -> tuple[Array, int]:
    """The value of each item, 0 where there is none, and the number of those."""
    codes = find(item_ids, values.keys())
    aligned = np.zeros(len(item_ids))
    aligned[codes[codes >= 0]] = np.fromiter(values.values(), float)[codes >= 0]
    if not aligned.any():
        raise InputError(
            f"No training item has a popularity above 0. The values are for {examples(values)}, "
            f"and the items are {examples(item_ids)}."
        )
    return aligned, len(item_ids) - int((codes >= 0).sum())
