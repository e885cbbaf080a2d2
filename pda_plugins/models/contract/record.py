"""What a model is told before a fit, and what the fit leaves behind."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, NoReturn, Self

import numpy as np

from pda_plugins.data.horizons import in_unit_of
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions


@dataclass(frozen=True)
class Task:
    """What a model's lists are for. `Task.of` is the one place where that is decided.

    `cut_in_time` says whether the rows to predict follow the training rows, and `horizon` for how
    long, in the log's unit. Both are None where unknown. With `repeats`, seen items can come again.
    `follows_each_user` is true where there is no cut, but validation rows show that each user's
    rows to predict follow their own.
    """

    cut_in_time: bool | None = None
    horizon: float | None = None
    repeats: bool = False
    follows_each_user: bool | None = None

    @classmethod
    def of(cls, log: Interactions, validation: Interactions | None, options: Any) -> Self:
        """The model's own options come first, then the split that made the log."""
        cut_in_time, horizon = log.cut_in_time, log.horizon
        if cut_in_time is None and validation is not None:
            cut_in_time = log.precedes(validation)
        if getattr(options, "horizon", None) is not None:
            horizon = in_unit_of(log.times("A horizon"), options.horizon)
        repeats = log.repeats if options.repeats is None else options.repeats
        follows = cut_in_time is False and validation is not None and _follow(validation, log)
        return cls(cut_in_time, horizon, bool(repeats), follows or None)

    def told_by(self, log: Interactions) -> Interactions:
        """The log, which tells this task to a model that is fitted on it."""
        told: dict[str, Any] = {n: getattr(self, n) for n in ("cut_in_time", "horizon", "repeats")}
        if all(getattr(log, name) == value for name, value in told.items()):
            return log  # with all that has been worked out from it
        return replace(log, **told)

    @property
    def has_future(self) -> bool:
        """A bare fit is for use, and so for the future."""
        return self.cut_in_time is not False


def _follow(rows: Interactions, log: Interactions) -> bool:
    """Whether nearly all rows come no earlier than their user's last in the log."""
    if rows.timestamps is None or log.timestamps is None:
        return False
    last_times = np.full(log.n_users + 1, -np.inf)  # the spare place is for unknown users
    np.maximum.at(last_times, log.users, log.timestamps.astype(float))
    users = find(log.user_ids, rows.user_ids)[rows.users]
    return bool(np.mean(rows.timestamps >= last_times[users]) > 0.99)


@dataclass
class FitRecord:
    """Facts about a fit. Those that do not apply to a model are None.

    `chosen` holds the options that held-out rows chose, and `notes` what a report must say.
    """

    task: Task = field(default_factory=Task)
    repeated_rows: int = 0
    updated_rows: int | None = None
    unlearned_rows: int | None = None  # in the log and the forecast, but not yet in the interest
    engine: str | None = None
    device: str | None = None
    factors: int | None = None
    max_epochs: int | None = None
    epochs: int | None = None
    best_epoch: int | None = None
    stages: int | None = None
    forecast: str | None = None
    items_without_forecast: int | None = None
    half_life: float | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    relied_on: dict[str, float] | None = None
    trials: int | None = None
    validation_recall: float | None = None
    tuned: dict[str, Any] | None = None
    tuned_by: str | None = None
    trial_values: list[dict[str, Any]] | None = None
    notes: tuple[str, ...] = ()
    personalised: bool | None = None
    depends_on_seed: bool | None = None

    def as_details(self) -> "Details":
        values = vars(self.task) | {n: v for n, v in vars(self).items() if n != "task"}
        return Details(
            {n: v for n, v in values.items() if v not in (None, (), {}) or n == "cut_in_time"}
        )

    @classmethod
    def from_details(cls, details: dict[str, Any]) -> Self:
        """From a model file or a study's cell, of this release or an earlier one."""

        def known_to(kind: type[Any]) -> dict[str, Any]:
            return {f.name: details[f.name] for f in fields(kind) if f.name in details}

        record = cls(Task(**known_to(Task)), **known_to(cls))
        record.notes = tuple(record.notes)
        return record


class Details(dict[str, Any]):
    """A record as plain values. It is a copy, so changing it would change nothing."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("details is a read-only view. Set the field of model.record.")

    __setitem__ = __delitem__ = __ior__ = update = pop = popitem = clear = setdefault = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)
