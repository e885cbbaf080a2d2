"""Choosing a way to split by its name."""

import logging
from pathlib import Path
from typing import Any

from pda_plugins.data import folds, splits
from pda_plugins.data.errors import InputError, check_choice
from pda_plugins.data.filters import k_core
from pda_plugins.data.interactions import Interactions

# Each kind's own settings, with the flags that give them.
_SETTINGS = {
    "stage": {"n_stages": "--stages", "stage_by": "--stage-by", "filter_on": "--filter-on"},
    "time": {"at": "--at"},
    "random": {},
    "last": {},
    "users": {"n_folds": "--folds"},
    "column": {"column": "--fold-column"},
}
_SPLITTERS: dict[str, Any] = {
    "stage": splits.stage_split,
    "time": splits.time_split,
    "random": splits.random_split,
    "last": splits.leave_last_out,
}
logger = logging.getLogger(__name__)


class SplitPlan:
    """A kind of split and its settings. Without a kind, the settings say which is meant."""

    def __init__(self, kind: str | None, settings: dict[str, Any]) -> None:
        implied = {
            name: own for own, names in _SETTINGS.items() for name in names if name in settings
        }
        self.kind = kind or next(iter(implied.values()), "stage")
        check_choice("split", self.kind, tuple(_SETTINGS))
        for name, own in implied.items():
            if own != self.kind:
                raise InputError(f"{_SETTINGS[own][name]} belongs to --split {own}.")
        if self.kind in ("time", "column") and not implied:
            raise InputError(
                f"--split {self.kind} needs {' '.join(_SETTINGS[self.kind].values())}."
            )
        self._settings = settings

    def apply(self, log: Interactions, source: Path, seed: int) -> list[splits.Split]:
        """The splits of a log that was read from `source`."""
        settings = dict(self._settings)
        if self.kind in _SPLITTERS:
            return [_SPLITTERS[self.kind](log, seed=seed, **settings)]
        min_count = settings.pop("min_count", 1)
        if self.kind == "column":
            if min_count > 1:
                raise InputError("--min-count would change the folds that --fold-column gives.")
            return folds.column_folds(source, settings["column"], log)
        if min_count > 1:
            n_rows, log = len(log), k_core(log, min_count)
            logger.info("%s rows fall below --min-count.", f"{n_rows - len(log):,}")
        return folds.user_folds(log, seed=seed, **settings)
