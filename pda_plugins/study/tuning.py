"""Choosing a cell's options on validation rows. Nothing here can see a test row."""

import json
import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, cast

from pda_plugins.data.errors import InputError, unknown_name
from pda_plugins.data.interactions import Interactions
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.evaluation.metric import by_result_name
from pda_plugins.models.contract.choosing import Best
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.record import FitRecord
from pda_plugins.models.contract.refitting import on_own_rows
from pda_plugins.study.cells import Cell, ListRules
from pda_plugins.study.definition import Range, Tuning
from pda_plugins.study.judge import judge

Build = Callable[[dict[str, Any]], Recommender]  # a cell's model, with these options on top
_MAX_GRID = 10_000
_KEPT_MODELS = 16
logger = logging.getLogger(__name__)


def _objective(tuning: Tuning) -> tuple[int | None, Callable[[float], float]]:
    """The metric's k, and a function of its value that is higher for a better one."""
    metrics = by_result_name()
    name, _, k = tuning.metric.partition("@")
    if name not in ("RMSE", *metrics):
        raise unknown_name("tuning metric", name, ["RMSE", *metrics])
    is_well_formed = not k if name == "RMSE" else k.isdecimal() and int(k) > 0
    if not is_well_formed:
        raise InputError(
            f"Write the tuning metric as in 'Recall@20' or 'RMSE', not {tuning.metric!r}."
        )

    def merit(value: float) -> float:
        if tuning.direction is not None:
            return value if tuning.direction == "maximize" else -value
        if name == "RMSE":
            return -value
        if (unbiased := metrics[name].unbiased) is not None:
            return -abs(value - unbiased)
        return value if metrics[name].higher_is_better else -value

    return int(k) if k else None, merit


def check_tuning(cell: Cell) -> None:
    """Build the model with each value to be tried, or with each end of a range."""
    tune, tuning = cell.variant.tune, cell.variant.tuning
    if tuning is None:
        return
    _objective(tuning)
    if tuning.metric == "RMSE" and not cell.build().predicts_ratings:
        raise InputError(
            f"{cell.variant.model} predicts no ratings, so it cannot be tuned by RMSE."
        )
    for name, values in tune.items():
        if isinstance(values, Range) and tuning.search == "grid":
            raise InputError(f"tune.{name}: a range needs search: tpe. A grid needs a list.")
        tried = _typed_bounds(cell, name, values) if isinstance(values, Range) else values
        for value in tried:
            cell.build({name: value})
    if (
        tuning.search == "grid"
        and math.prod(len(cast(list[Any], v)) for v in tune.values()) > _MAX_GRID
    ):
        raise InputError(f"tune: the grid has over {_MAX_GRID:,} points. Use search: tpe.")


def _typed_bounds(cell: Cell, name: str, values: Range) -> tuple[int, int] | tuple[float, float]:
    """The ends of a range, in the type that the option takes and not that in which they stand."""
    low, high = float(values.low), float(values.high)
    if not (low.is_integer() and high.is_integer()):
        return low, high
    try:
        cell.build({name: low + 0.5})
    except InputError:
        return int(low), int(high)
    # A framework's model may check nothing, so that only its default tells the type.
    if not isinstance(cell.build().effective_options().get(name), int):
        return low, high
    if high - low > 1:
        return int(low), int(high)
    if isinstance(values.low, float) or isinstance(values.high, float):
        return low, high
    raise InputError(
        f"tune.{name}: it is unclear whether this takes fractions. If so, write the bounds as "
        f"{low} and {high}. If not, give a list."
    )


class Tuned(NamedTuple):
    options: dict[str, Any]
    metric: str
    trials: list[dict[str, Any]]

    def note_in(self, record: FitRecord) -> None:
        record.tuned, record.tuned_by = self.options, self.metric
        record.trials, record.trial_values = len(self.trials), self.trials


def search(
    cell: Cell,
    try_out: Callable[[dict[str, Any], ListRules], Evaluation],
    keep: Callable[[], None] = lambda: None,
) -> Tuned:
    """The best options by what `try_out` makes of them. `keep` follows each trial that leads."""
    tuning = cast(Tuning, cell.variant.tuning)
    k, merit = _objective(tuning)
    judging = replace(cell.judging, k=(k or 1,))
    sampler, trials = _Search(cell, tuning, vary_last=_adjustable(cell)), []
    best: Best[dict[str, Any]] = Best()
    cause = f"{tuning.metric} is undefined on these rows."
    for _ in range(sampler.n_trials):
        options, value = sampler.ask(), math.nan
        try:
            value = try_out(options, judging).summary.get(tuning.metric, math.nan)
        except InputError as error:
            cause = str(error)
            logger.warning("The trial %s failed: %s", options, cause)
        sampler.tell(merit(value))
        trials.append({"options": options, "value": None if math.isnan(value) else value})
        if best.offer(options, merit(value)):
            keep()
    if not best.is_found:
        raise InputError(f"No trial gave a result. {cause}")
    return Tuned(best.candidate, tuning.metric, trials)


def _adjustable(cell: Cell) -> list[str]:
    adjustable = cell.build().adjustable
    return [name for name in cell.variant.tune if name in adjustable]


def fit_tuned(
    cell: Cell, train: Interactions, validation: Interactions | None, build: Build
) -> Recommender:
    """The model with the best options. Without validation rows, some are carved from `train`."""
    adjustable = _adjustable(cell)

    def divide(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        trained = {name: value for name, value in options.items() if name not in adjustable}
        return trained, {name: options[name] for name in adjustable}

    def tune(inner: Interactions, rows: Interactions) -> tuple[Tuned, Recommender]:
        models: dict[str, Recommender] = {}

        @lru_cache(_KEPT_MODELS if adjustable else 0)
        def fitted(options: str) -> Recommender:
            return build(json.loads(options)).fit(inner, rows)

        def try_out(options: dict[str, Any], judging: ListRules) -> Evaluation:
            trained, adjusted = divide(options)
            models["latest"] = fitted(json.dumps(trained)).adjusted(**adjusted)
            return judge(models["latest"], rows, judging)[0]

        return search(cell, try_out, lambda: models.update(best=models["latest"])), models["best"]

    if validation is not None:
        tuned, model = tune(train, validation)
    else:
        found = on_own_rows(build({}), train, tune)
        if found is None:
            raise InputError("There are too few training rows to hold some out for tuning.")
        tuned, trial = found
        trained, adjusted = divide(tuned.options)
        model = build(trained | trial.chosen_options()).fit(train).adjusted(**adjusted)
    tuned.note_in(model.record)
    return model


class _Search:
    """Optuna's ask and tell. A listed value is drawn by its position, so it can be of any type."""

    def __init__(self, cell: Cell, tuning: Tuning, vary_last: list[str]) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._failed, self._space = optuna.trial.TrialState.FAIL, cell.variant.tune
        ranges = {name: v for name, v in self._space.items() if isinstance(v, Range)}
        self._bounds = {name: _typed_bounds(cell, name, v) for name, v in ranges.items()}
        sampler = optuna.samplers.TPESampler(seed=cell.seed)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self.n_trials = tuning.trials
        if tuning.search == "grid":
            # Options that need no retraining change fastest, so one fit serves a run of trials.
            names = sorted(self._space, key=vary_last.__contains__)
            points = list(product(*(range(len(cast(list[Any], self._space[n]))) for n in names)))
            for point in points:
                self._study.enqueue_trial(dict(zip(names, point, strict=True)))
            self.n_trials = len(points)

    def ask(self) -> dict[str, Any]:
        self._trial = self._study.ask()
        return {name: self._draw(name, values) for name, values in self._space.items()}

    def _draw(self, name: str, values: list[Any] | Range) -> Any:
        if not isinstance(values, Range):
            return values[self._trial.suggest_categorical(name, list(range(len(values))))]
        low, high = self._bounds[name]
        if isinstance(low, int) and isinstance(high, int):
            return self._trial.suggest_int(name, low, high, log=values.log)
        return self._trial.suggest_float(name, low, high, log=values.log)

    def tell(self, value: float) -> None:
        if math.isnan(value):
            self._study.tell(self._trial, state=self._failed)
        else:
            self._study.tell(self._trial, value)
