"""A study's data sets: their identity, their rows and their splits."""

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

from pda_plugins.data import folds, splits
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.filters import date_range, k_core
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import read_interactions
from pda_plugins.data.scenarios import scenario
from pda_plugins.data.splits import Split
from pda_plugins.data.tables import check_file
from pda_plugins.study.definition import DataSection, SplitSection

_PARTS = ("log", "train", "validation", "test")
_COLUMNS = {"user", "item", "rating", "timestamp", "time_format"}
_SPLITTERS: dict[str, Callable[..., Any]] = {
    "stage": splits.stage_split,
    "time": splits.time_split,
    "random": splits.random_split,
    "last": splits.leave_last_out,
    "users": folds.user_folds,
    "column": folds.column_folds,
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
    _latest: tuple[int, list[Split]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    def splits(self, seed: int) -> list[Split]:
        """The splits under this seed, unless the settings fix another."""
        if self.given:
            return self.given
        settings = {"seed": seed} | self.settings
        if self._latest is None or self._latest[0] != settings["seed"]:
            if self.fold_numbers is not None:
                made = folds.folds_by_number(self.log, self.fold_numbers, settings["column"])
            else:
                made = _SPLITTERS[self.kind](self.log, **settings)
            self._latest = (settings["seed"], [made] if isinstance(made, Split) else made)
        return self._latest[1]


class Source:
    """A data set as the study names it. Its rows are read only by `load`."""

    def __init__(self, section: DataSection, split: SplitSection, folder: Path) -> None:
        given = {part: getattr(section, part) for part in _PARTS}
        self._parts = {
            part: folder / Path(value).expanduser() if isinstance(value, str | PathLike) else value
            for part, value in given.items()
            if value is not None
        }
        self._section, main = section, self._parts.get("log", self._parts.get("train"))
        self._is_split = "log" not in self._parts or isinstance(main, Split | list)
        changes = (section.start, section.end, section.scenario, section.split)
        if self._is_split and any(change is not None for change in changes):
            raise InputError("start, end, scenario and split do not apply to a ready-made split.")
        self._kind, self._settings = (
            ("given", {}) if self._is_split else _plan(section.split or split)
        )
        name = main.name if isinstance(main, Path) else "data"
        made_up = f", with the made-up ratings of scenario {section.scenario}"
        self.name = section.name or name + made_up * (section.scenario is not None)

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
        section, log = self._section, self._parts.get("log")
        if isinstance(log, Split | list):
            given = [log] if isinstance(log, Split) else log
            return Dataset(given[0].train, given=given)
        columns = section.model_dump(include=_COLUMNS)
        read = {part: read_interactions(value, **columns) for part, value in self._parts.items()}
        if log is None:
            return Dataset(
                read["train"], given=[Split(read["train"], read.get("validation"), read["test"])]
            )
        rows, settings = read["log"], dict(self._settings)
        if section.start is not None or section.end is not None:
            rows = date_range(rows, section.start, section.end)
        if self._kind in ("users", "column") and (min_count := settings.pop("min_count")) > 1:
            rows = k_core(rows, min_count)
        if dropped := len(read["log"]) - len(rows):
            logger.info("%s: the dates or min_count leave out %s rows.", self.name, f"{dropped:,}")
        if section.scenario is not None:
            rows = scenario(rows, section.scenario, section.scenario_seed)
        if self._kind != "column":
            return Dataset(rows, self._kind, settings)
        if dropped:
            raise InputError("Dates and min_count would change the folds that the column gives.")
        return Dataset(rows, "column", settings, folds.fold_numbers(log, settings["column"]))


def _plan(section: SplitSection) -> tuple[str, dict[str, Any]]:
    settings = section.model_dump(exclude_none=True)
    implied = {"at": "time", "n_folds": "users", "column": "column"}
    kind = settings.pop("kind", None) or next(
        (implied[n] for n in implied if n in settings), "stage"
    )
    takes = inspect.signature(_SPLITTERS[kind]).parameters
    for name in settings.keys() - {"min_count", "seed", *takes}:
        raise InputError(f"{name} does not apply to the {kind} split.")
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
            check_file(data)
            with data.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        case pd.DataFrame():
            rows = pd.util.hash_pandas_object(data, index=False).to_numpy()
            return hashlib.sha256(repr(data.dtypes.to_dict()).encode() + rows.tobytes()).hexdigest()
        case Interactions():
            ids = [digest(ids.to_frame()) for ids in (data.user_ids, data.item_ids)]
            arrays = (data.users, data.items, data.ratings, data.timestamps, data.stage_edges)
            return [*ids, *map(digest, arrays), data.cut_in_time]
        case np.ndarray():
            return [str(data.dtype), hashlib.sha256(np.ascontiguousarray(data).data).hexdigest()]
        case Split():
            return [digest(part) for part in (data.train, data.validation, data.test)]
        case [Split(), *_]:
            return [digest(split) for split in data]
    raise InputError(f"Expected a path, a DataFrame, a log or splits, not {type(data).__name__}.")
