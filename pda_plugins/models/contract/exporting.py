"""Vectors for a nearest-neighbour index."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import id_text
from pda_plugins.data.writing import check_replaceable, replacing


@dataclass(frozen=True)
class Export:
    """Vectors whose plain dot product ranks items as the model does. It holds no user's rows.

    `new_user_vector` serves a user whom the model does not know. `left_out` says in sentences
    where the dot product and the model differ.
    """

    user_ids: pd.Index
    user_vectors: Array
    item_ids: pd.Index
    item_vectors: Array
    new_user_vector: Array
    left_out: tuple[str, ...]

    def leaving_out(self, sentence: str) -> Self:
        return replace(self, left_out=(*self.left_out, sentence))

    def save(self, file: str | PathLike[str]) -> None:
        """Write a NumPy `.npz` archive with an array for each field, for its owner alone."""
        check_target(Path(file))
        arrays: dict[str, Any] = vars(self) | {
            "user_ids": _as_array(self.user_ids),
            "item_ids": _as_array(self.item_ids),
            "left_out": np.array(self.left_out, str),
        }
        with replacing(Path(file), private=True) as partial, partial.open("wb") as opened:
            np.savez(opened, **arrays)


def check_target(path: Path) -> None:
    # A zip file names its first member at byte 30.
    check_replaceable(path, "a file of vectors", lambda start: start[30:].startswith(b"user_ids."))


def _as_array(ids: pd.Index) -> Array:
    return ids.to_numpy() if ids.dtype.kind in "iu" else np.array(id_text(ids), str)
