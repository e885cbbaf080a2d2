"""The model file: a NumPy `.npz` archive of plain arrays, one of which is a JSON header."""

import json
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import id_text
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.writing import check_replaceable

FORMAT, VERSION = "pda-plugins model", 1
_TRAIN_ARRAYS = ("items", "ratings", "timestamps", "stage_edges")


class Stored(NamedTuple):
    """What a model file holds. `state` has the model's own arrays and JSON values."""

    model: str
    options: dict[str, Any]
    train: Interactions
    state: dict[str, Any]


def check_target(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds anything but a model file."""
    # A zip file names its first member at byte 30.
    check_replaceable(path, "a model file", lambda start: start[30:].startswith(b"train."))


def write(file: IO[bytes], stored: Stored) -> None:
    train = stored.train
    arrays: dict[str, Any] = {f"train.{name}": getattr(train, name) for name in _TRAIN_ARRAYS}
    arrays["train.lengths"] = train.by_user.lengths
    values = {}
    for name, value in stored.state.items():
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays[f"state.{name}"] = value
        else:
            try:
                values[name] = json.loads(json.dumps(value))
            except TypeError:
                raise InputError(
                    f"{stored.model} cannot be saved: its attribute {name!r} is neither a NumPy "
                    "array nor a JSON value."
                ) from None
    header = {
        "format": FORMAT,
        "version": VERSION,
        "model": stored.model,
        "options": stored.options,
        "state": values,
        "user_ids": _listed(train.user_ids),
        "item_ids": _listed(train.item_ids),
        "cut_in_time": train.cut_in_time,
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(file, **{name: array for name, array in arrays.items() if array is not None})


def _listed(ids: pd.Index) -> list[Any]:
    if ids.inferred_type == "integer":
        return [int(i) for i in ids]
    return (ids if ids.inferred_type == "floating" else id_text(ids)).tolist()


def read(file: Path | IO[bytes]) -> Stored:
    if isinstance(file, Path):
        try:
            opened = file.open("rb")
        except OSError as error:
            raise InputError(f"{file} cannot be opened: {error.strerror}.") from error
        with opened:
            return _read(opened, str(file))
    return _read(file, "The file")


def _read(file: IO[bytes], name: str) -> Stored:
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            # NumPy stops where an array's own header says, which can be short of the checksum.
            if archive.zip is None or archive.zip.testzip() is not None:
                raise ValueError("wrong checksum")
            header = json.loads(archive["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError("another format")
            is_newer = header["version"] > VERSION
            stored = None if is_newer else _unpack(header, dict(archive))
    except MemoryError:
        raise
    except Exception as error:  # zipfile and its decompressors have a dozen ways to fail
        raise InputError(f"{name} is not a pda-plugins model file, or is damaged.") from error
    if stored is None:
        raise InputError(
            f"{name} has format version {header['version']}, and this release reads up to "
            f"{VERSION}. Upgrade pda-plugins."
        )
    return stored


def _unpack(header: dict[str, Any], arrays: dict[str, Array]) -> Stored:
    user_ids, item_ids = pd.Index(header["user_ids"]), pd.Index(header["item_ids"])
    columns: dict[str, Any] = {name: arrays.get(f"train.{name}") for name in _TRAIN_ARRAYS}
    users = np.repeat(np.arange(len(user_ids), dtype=np.int32), arrays["train.lengths"])
    items = arrays["train.items"]
    # The kernels trust these codes.
    if len(items) != len(users) or items.min() < 0 or items.max() >= len(item_ids):
        raise ValueError("item codes out of range")
    train = Interactions(
        users, user_ids=user_ids, item_ids=item_ids, cut_in_time=header["cut_in_time"], **columns
    )
    state = {n.removeprefix("state."): a for n, a in arrays.items() if n.startswith("state.")}
    return Stored(header["model"], header["options"], train, header["state"] | state)
