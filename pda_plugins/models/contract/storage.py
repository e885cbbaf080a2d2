"""The model file: a NumPy `.npz` archive of plain arrays, one of which is a JSON header."""

import json
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import id_text
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.writing import check_replaceable, replacing
from pda_plugins.models.contract.record import FitRecord

if TYPE_CHECKING:
    from pda_plugins.models.contract.recommender import Recommender

FORMAT, VERSION = "pda-plugins model", 3
_LOG_ARRAYS = ("items", "users", "ratings", "timestamps", "stage_edges")
_LOG_VALUES = ("cut_in_time", "horizon", "repeats", "min_rating")


class Stored(NamedTuple):
    """What a model file holds. `state` has the model's own arrays and JSON values."""

    model: str
    options: dict[str, Any]
    train: Interactions
    state: dict[str, Any]


def save(model: "Recommender", file: str | PathLike[str] | IO[bytes]) -> None:
    names = [name for name, cls in plugins.registered("model").items() if cls is type(model)]
    if not names:
        raise InputError(
            f"{type(model).__name__} cannot be saved: no plugin registers it, so it could not "
            "be loaded. A framework's own model is saved by that framework."
        )
    log, state = model.log, model.state() | {"details": model.details}
    stored = Stored(names[0], model.options.model_dump(), log, state)
    if isinstance(file, str | PathLike):
        check_target(Path(file))
        with replacing(Path(file), private=True) as partial, partial.open("wb") as opened:
            write(opened, stored)
    else:
        write(file, stored)


def load(file: str | PathLike[str] | IO[bytes]) -> "Recommender":
    """Read a model that `Recommender.save` wrote. Nothing in the file is executed."""
    stored = read(Path(file) if isinstance(file, str | PathLike) else file)
    model: Recommender = plugins.lookup("model", stored.model)(**stored.options)
    model.attach(stored.train)
    model.record = FitRecord.from_details(stored.state.pop("details"))
    model.restore(stored.state)
    return model


def check_target(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds anything but a model file."""
    # A zip file names its first member at byte 30.
    check_replaceable(path, "a model file", lambda start: start[30:].startswith(b"train."))


def write(file: IO[bytes], stored: Stored) -> None:
    train = stored.train
    arrays: dict[str, Any] = {f"train.{name}": getattr(train, name) for name in _LOG_ARRAYS}
    disliked = {}
    if train.disliked is not None:
        arrays |= {"disliked.users": train.disliked.users, "disliked.items": train.disliked.items}
        disliked = {
            name: _listed(getattr(train.disliked, name)) for name in ("user_ids", "item_ids")
        }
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
        "disliked": disliked,
        "user_ids": _listed(train.user_ids),
        "item_ids": _listed(train.item_ids),
    } | {name: getattr(train, name) for name in _LOG_VALUES}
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
    if header["version"] == 1:
        _migrate_from_1(header, arrays)
    if header["version"] <= 2 and header["model"] == "AutoPDA":
        header["options"]["neighbours"] = 0
    columns: dict[str, Any] = {name: arrays.get(f"train.{name}") for name in _LOG_ARRAYS}
    columns |= {name: header.get(name) for name in _LOG_VALUES}
    if header.get("disliked"):
        pairs = {name: arrays[f"disliked.{name}"] for name in ("users", "items")}
        columns["disliked"] = _checked_log(header["disliked"], pairs)
    train = _checked_log(header, columns)
    state = {n.removeprefix("state."): a for n, a in arrays.items() if n.startswith("state.")}
    return Stored(header["model"], header["options"], train, header["state"] | state)


def _checked_log(ids: dict[str, Any], columns: dict[str, Any]) -> Interactions:
    """The kernels trust a log's codes."""
    user_ids, item_ids = pd.Index(ids["user_ids"]), pd.Index(ids["item_ids"])
    log = Interactions(user_ids=user_ids, item_ids=item_ids, **columns)
    for codes, n_ids in ((log.users, log.n_users), (log.items, log.n_items)):
        if len(codes) != len(log) or codes.min() < 0 or codes.max() >= n_ids:
            raise ValueError("codes out of range")
    return log


def _migrate_from_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Format 1 holds the distinct pairs by user, and spells out every option of every forecast."""
    lengths = arrays["train.lengths"]
    arrays["train.users"] = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    options, details = header["options"], header["state"]["details"]
    details.setdefault("cut_in_time", header["cut_in_time"])
    if options.get("forecast") == "auto":
        # Today such an option asks for its forecast. Then, one of another forecast went unused.
        owners = {"alpha": "linear", "n_substages": "substage", "half_life": "decay"}
        options |= {name: None for name, own in owners.items() if own != details.get("forecast")}
    if header["model"] == "DecayPop" and options["half_life"] is None:
        details["chosen"] = {"half_life": details["half_life"]}
