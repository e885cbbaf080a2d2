"""What the models that change another model's scores share."""

import io
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.storage import load
from pda_plugins.models.parts.composed import Composed
from pda_plugins.models.parts.interest import Interest, zero_beyond

INNER = "model."  # an option of the wrapped model, where a study names it
_OF_INNER_FIT = ("engine", "factors", "max_epochs", "epochs", "best_epoch", "notes")


@dataclass(frozen=True)
class Scores(Interest):
    """Another model's scores, as the interest in `n_items` items."""

    model: Recommender
    n_items: int

    def match(self, users: Array, items: Array | slice) -> Array:
        model = self.model

        def score(users: Array, items: Array) -> Array:
            return model.score(model.audience.user_ids[users], model.log.item_ids[items])

        is_whole = isinstance(items, slice) and self.n_items == model.log.n_items
        if is_whole and (users < model.audience.n_users).all():
            return np.asarray(model.score(model.audience.user_ids[users]), float)
        shape = (model.audience.n_users, model.log.n_items)
        return np.asarray(zero_beyond(score, users, np.arange(self.n_items)[items], shape), float)

    def widened(self, log: Interactions) -> Self:
        return type(self)(self.model, log.n_items)

    def state(self) -> dict[str, Any]:
        self.model.save(file := io.BytesIO())
        return {"model": np.frombuffer(file.getbuffer(), np.uint8)}


class Wrapper(Composed):
    """Wraps `model`, by default BPRMF, and never changes it.

    Around a fitted model it is ready at once. `fit` keeps that model if it is given the same
    rows, with the same ratings and times, and otherwise trains a copy.
    """

    _interest: Scores

    def __init__(self, model: Recommender | None = None, **options: Any) -> None:
        super().__init__(**options)
        if model is None:
            shared = {name: getattr(self.options, name) for name in ("seed", "threads", "progress")}
            model = plugins.lookup("model", "BPRMF")(**shared)
        if not isinstance(model, Recommender):
            raise InputError(
                f"{type(self).__name__} wraps one of our recommenders, not {model!r:.60}. Name one "
                "with build_model('recbole:LightGCN'), or pass a framework's fitted model through "
                "its adapter's as_recommender."
            )
        if self.options.repeats is None and model.options.repeats is not None:
            self.options = self.options.model_copy(update={"repeats": model.options.repeats})
        self._interest, self._was_given_fitted = Scores(model, 0), model.is_fitted

    def __repr__(self) -> str:
        name, _, own = super().__repr__().partition("(")
        return f"{name}({self.model!r})" if own == ")" else f"{name}({self.model!r}, {own}"

    @property
    def model(self) -> Recommender:
        """The wrapped model."""
        return self._interest.model

    @property
    def personalised(self) -> bool:  # type: ignore[override]
        return self.model.personalised

    @property
    def depends_on_seed(self) -> bool:  # type: ignore[override]
        return self.model.depends_on_seed

    @property
    def uses_validation(self) -> bool:  # type: ignore[override]
        chooses_exponent = self.has_forecast and self.options.inference_gamma is None
        return chooses_exponent or self.model.uses_validation

    @property
    def uses_ratings(self) -> bool:
        return self.model.uses_ratings

    @property
    def is_fitted(self) -> bool:
        return super().is_fitted or self._was_given_fitted

    @property
    def log(self) -> Interactions:
        if self._log is None and self._was_given_fitted:
            self.fit(self.model.log)
        return super().log

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        model = self.model
        if not (self._was_given_fitted and model.was_fitted_on(train)):
            self._was_given_fitted = False
            model = model.unfitted().fit(self._log_for_inner(), validation)
        self._interest = Scores(model, train.n_items)
        for name in _OF_INNER_FIT:
            setattr(self.record, name, getattr(model.record, name))

    def _log_for_inner(self) -> Interactions:
        """The log, which passes on the horizon and repeats that our own options may have set."""
        log, task = self.log, self.record.task
        if (log.horizon, bool(log.repeats)) == (task.horizon, task.repeats):
            return log
        return replace(log, horizon=task.horizon, repeats=task.repeats)

    def unfitted(self, **options: Any) -> Self:
        inner = {n.removeprefix(INNER): v for n, v in options.items() if n.startswith(INNER)}
        own = {name: value for name, value in options.items() if not name.startswith(INNER)}
        return type(self)(self.model.unfitted(**inner), **dict(self.options) | own)

    @property
    def updates_cheaply(self) -> bool:
        model, log = self.model, self.log
        is_level = (len(model.log), model.log.n_items) == (len(log), log.n_items)
        return model.updates_cheaply and is_level

    def take_in(self, growth: Growth) -> None:
        self._interest, self._link = Scores(self.model.after(growth), growth.log.n_items), None
        if self.has_forecast:
            self.make_forecast()

    def serving(self, visitors: Interactions) -> Recommender:
        model = self.with_audience(visitors)
        known = visitors.at(visitors.items < self.model.log.n_items)
        model._interest = Scores(self.model.serving(known), self.log.n_items)
        return model

    def expected_popularity(self) -> Array | None:
        return self.forecast if self.has_forecast else self.model.expected_popularity()

    def effective_options(self) -> dict[str, Any]:
        return super().effective_options() | _as_inner(self.model.effective_options())

    def chosen_options(self) -> dict[str, Any]:
        return super().chosen_options() | _as_inner(self.model.chosen_options())

    def restore(self, state: dict[str, Any]) -> None:
        self._interest = Scores(load(io.BytesIO(state.pop("model").tobytes())), self.log.n_items)
        super().restore(state)


def _as_inner(options: dict[str, Any]) -> dict[str, Any]:
    return {INNER + name: value for name, value in options.items()}
