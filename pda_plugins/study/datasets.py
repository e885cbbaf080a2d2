"""A study's data sets: their identity, their rows and their splits."""

import copy
import hashlib
import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pda_plugins.data import folds, splits
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.filters import date_range, k_core, keeping_all_ratings, read_held_out
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import ANY_RATING, read_interactions
from pda_plugins.data.replay import Replay, replay_split
from pda_plugins.data.scenarios import scenario
from pda_plugins.data.sources import File, resolve
from pda_plugins.data.split import Split
from pda_plugins.study.definition import DataSection, SplitSection

_PARTS = ("log", "train", "validation", "test")
_READING = {
    *("user", "item", "rating", "timestamp", "time_format", "min_train_rating", "missing_ids"),
    *("encoding", "header", "layout", "sheet"),
}
_SPLITTERS: dict[str, Callable[..., Any]] = {
    "stage": splits.stage_split,
    "time": splits.time_split,
    "random": splits.random_split,
    "last": splits.leave_last_out,
    "users": folds.user_folds,
    "column": folds.column_folds,
    "rolling": splits.rolling_splits,
    "replay": replay_split,
}
logger = logging.getLogger(__name__)


@dataclass
class Dataset:
    """What a worker is sent, once: a log and how to split it, or ready-made splits."""

    log: Interactions
    kind: str = "given"
    settings: dict[str, Any] = field(default_factory=dict)
    fold_numbers: Array | None = None
    given: list[Split] = field(default_factory=list)
    min_train_rating: float | None = None
    _latest: tuple[int, list[Split]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    def splits(self, seed: int) -> list[Split]:
        """The splits under this seed, unless the settings fix another."""
        if self.given:
            return self.given
        settings = {"seed": 0 if self.kind == "replay" else seed} | self.settings
        if self._latest is None or self._latest[0] != settings["seed"]:
            if self.fold_numbers is not None:
                made = folds.folds_by_number(self.log, self.fold_numbers, settings["column"])
            elif self.kind == "replay":  # which draws nothing at random
                made = [replay_split(self.log, **self.settings)]
            else:
                made = _SPLITTERS[self.kind](self.log, **settings)
            made = [made] if isinstance(made, Split) else made
            min_count = 1 if settings.get("filter_on") == "all" else settings.get("min_count", 1)
            made = [_rated_from(split, self.min_train_rating, min_count) for split in made]
            self._latest = (settings["seed"], made)
        return self._latest[1]


def _rated_from(split: Split, threshold: float | None, min_count: int = 1) -> Split:
    """The split without training rows rated below `threshold`, or the users left with none."""
    if threshold is None:
        return split
    thinned = copy.copy(split)
    rated = read_interactions(split.train, min_train_rating=threshold)
    thinned.train = k_core(rated, min_count) if min_count > 1 else rated
    n_dropped = len(split.train) - len(thinned.train)
    for part in ("validation", "test"):
        if (rows := getattr(split, part)) is not None:
            had_rows = find(split.train.user_ids, rows.user_ids) >= 0
            has_rows = find(thinned.train.user_ids, rows.user_ids) >= 0
            kept = rows.take((has_rows == had_rows)[rows.users])
            setattr(thinned, part, kept if len(kept) else None)
            n_dropped += len(rows) - len(kept)
    if thinned.test is None:
        raise InputError(f"No test user has a training row rated {threshold:g} or more.")
    thinned.dropped, thinned.rows = split.dropped | {"by min_train_rating": n_dropped}, ()
    return thinned


def _are_splits(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    return isinstance(first, Split)


class Source:
    """A data set as the study names it. Its rows are read only by `load`."""

    def __init__(
        self, section: DataSection, split: SplitSection, folder: Path, repeats: bool | None
    ) -> None:
        given = {part: getattr(section, part) for part in _PARTS}
        self._parts: dict[str, Any] = {
            part: data
            if isinstance(data, Interactions) or _are_splits(data)
            else resolve(data, folder)
            for part, data in given.items()
            if data is not None
        }
        self._section = section
        self._is_split = section.log is None or _are_splits(section.log)
        changes = (section.start, section.end, section.scenario, section.split)
        if self._is_split and any(change is not None for change in changes):
            raise InputError("start, end, scenario and split do not apply to a ready-made split.")
        self._kind = "given"
        self._settings: dict[str, Any] = {} if repeats is None else {"repeats": repeats}
        if not self._is_split:
            self._kind, self._settings = _plan(section.split or split, repeats)
        if self._kind == "replay" and section.min_train_rating is not None:
            raise InputError("A replay filters nothing, so min_train_rating does not apply.")
        main = section.train if section.log is None else section.log
        name = Path(main).name if isinstance(main, str | PathLike) else "data"
        if section.scenario is not None:
            name += f", with the made-up ratings of scenario {section.scenario}"
        self.name = section.name or name

    def identity(self) -> dict[str, Any]:
        """All that decides the rows of the splits, apart from the seed. Names and paths do not."""
        reading = self._section.model_dump(exclude={*_PARTS, "name", "split"}, exclude_none=True)
        if self._section.scenario is None:
            del reading["scenario_seed"]
        content = {part: digest(value) for part, value in self._parts.items()}
        return {
            "sha256": content,
            "reading": reading,
            "split": {"kind": self._kind} | self._settings,
        }

    def load(self) -> Dataset:
        section = self._section
        log: Any = self._parts.get("log")
        threshold, settings = section.min_train_rating, dict(self._settings)
        options = keeping_all_ratings(section.model_dump(include=_READING))
        if self._is_split:
            given = [_rated_from(split, threshold) for split in self._given_splits(options)]
            return Dataset(_all_rows(given), given=given)
        if self._kind == "column":
            whole, numbers = folds.read_with_folds(log, settings["column"], **options)
        else:
            whole, numbers = read_interactions(log, **options), None
        rows = whole
        if section.start is not None or section.end is not None:
            rows = date_range(rows, section.start, section.end)
        if self._kind in ("users", "column") and (min_count := settings.pop("min_count")) > 1:
            rows = k_core(rows, min_count)
        if dropped := len(whole) - len(rows):
            logger.info("%s: the dates or min_count leave out %s rows.", self.name, f"{dropped:,}")
        if section.scenario is not None:
            rows = scenario(rows, section.scenario, section.scenario_seed)
        if dropped and self._kind == "column":
            raise InputError("Dates and min_count would change the folds that the column gives.")
        return Dataset(rows, self._kind, settings, numbers, min_train_rating=threshold)

    def _given_splits(self, options: dict[str, Any]) -> list[Split]:
        if (log := self._parts.get("log")) is None:
            stated = self._section.model_dump(include=_READING)
            held_out = {
                part: read_held_out(data, stated)
                for part, data in self._parts.items()
                if part != "train"
            }
            train = read_interactions(self._parts["train"], **options)
            return [Split(train, held_out.get("validation"), held_out["test"], **self._settings)]
        for key in sorted(_READING - {"min_train_rating"}):
            if options[key] is not None:
                raise InputError(f"{key} does not apply to splits that have been read already.")
        given = [log] if isinstance(log, Split) else log
        repeats = self._settings.get("repeats")
        if repeats is not None and any(bool(split.train.repeats) != repeats for split in given):
            raise InputError(f"These splits were not made with repeats={repeats}. Make them so.")
        return given


def _all_rows(given: list[Split]) -> Interactions:
    """What a report describes: one split's training rows, or each row of several folds once."""
    if len(given) == 1:
        return given[0].train
    parts = [
        part for split in given for part in (split.train, split.validation, split.test) if part
    ]
    rows = pd.concat([part.to_frame() for part in parts], join="inner").drop_duplicates()
    return read_interactions(rows, min_train_rating=ANY_RATING, missing_ids="keep")


def _plan(section: SplitSection, repeats: bool | None) -> tuple[str, dict[str, Any]]:
    settings = section.model_dump(exclude_none=True)
    implied = {"at": "time", "n_folds": "users", "column": "column", "horizon": "rolling"}
    kind = settings.pop("kind", None) or next(
        (implied[n] for n in implied if n in settings), "stage"
    )
    takes = inspect.signature(_SPLITTERS[kind]).parameters
    if repeats:
        settings.setdefault("repeats", True)
    if kind == "replay" and settings["min_count"] == 1:
        del settings["min_count"]
    allowed = takes if kind == "replay" else {"min_count", "seed", *takes}
    idle = [name for name in settings if name not in allowed]
    if idle:
        raise InputError(f"{idle[0]} does not apply to the {kind} split.")
    for name, flag in (("at", "--at"), ("column", "--fold-column")):
        if name in takes and name not in settings:
            raise InputError(f"The {kind} split needs {name} ({flag}).")
    # Spelled out, the defaults reach the report, and a change of one changes the cells' keys.
    defaults = {n: p.default for n, p in takes.items() if p.default is not p.empty and n != "seed"}
    return kind, defaults | settings


def digest(data: Any) -> Any:
    """A hash of the content of a file, a table, a log or a split."""
    match data:
        case None:
            return None
        case Path():
            with data.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        case File(held=bytes(content)):
            return hashlib.sha256(content).hexdigest()
        case File(path=folder) if folder.is_dir():  # a subfolder's name may hold a column's value
            return {path.relative_to(folder).as_posix(): digest(path) for path in data.on_disk()}
        case File():
            return digest(data.path)
        case [File() as only]:
            return digest(only)
        case pd.DataFrame():
            rows = pd.util.hash_pandas_object(_with_lists_as_text(data), index=False).to_numpy()
            return hashlib.sha256(repr(data.dtypes.to_dict()).encode() + rows.tobytes()).hexdigest()
        case Interactions():
            ids = [digest(ids.to_frame()) for ids in (data.user_ids, data.item_ids)]
            arrays = (data.users, data.items, data.ratings, data.timestamps, data.stage_edges)
            ahead = (data.cut_in_time, data.horizon, data.repeats)
            return [*ids, *map(digest, arrays), *ahead, digest(data.disliked)]
        case np.ndarray():
            return [str(data.dtype), hashlib.sha256(np.ascontiguousarray(data).data).hexdigest()]
        case Replay():
            return [digest(part) for part in (data.train, *data.steps)] + [data.refit]
        case Split():
            return [digest(part) for part in (data.train, data.validation, data.test)]
        case [Split() | File(), *_]:
            return [digest(part) for part in data]
    raise InputError(f"Expected a path, a DataFrame, a log or splits, not {type(data).__name__}.")


def _with_lists_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """pandas cannot hash cells that are lists or records."""
    table = table.copy(deep=False)
    for place, (_, column) in enumerate(table.items()):
        first = column.dropna().iloc[:1] if column.dtype.kind == "O" else ()
        if any(isinstance(cell, list | dict | np.ndarray) for cell in first):
            table.isetitem(place, list(map(repr, pa.array(column).to_pylist())))
    return table
