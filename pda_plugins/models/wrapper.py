"""What the models that change another model's scores share."""

import copy
import io
from typing import Any, Self

import numpy as np

from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.base import Recommender, load
from pda_plugins.models.pairwise import BPRMF

INNER = "model."  # an option of the wrapped model, where a study names it
_INNER_DETAILS = ("engine", "factors", "max_epochs", "epochs", "best_epoch", "notes")


class Wrapper(Recommender):
    """Wraps `model`, by default BPRMF, and never changes it.

    Around a fitted model it is ready at once. `fit` keeps that model if it is given the same
    rows, with the same ratings and times, and otherwise trains a copy.
    """

    def __init__(self, model: Recommender | None = None, **options: Any) -> None:
        super().__init__(**options)
        if model is None:
            model = BPRMF(**{n: getattr(self.options, n) for n in ("seed", "threads", "progress")})
        if not isinstance(model, Recommender):
            raise InputError(
                f"{type(self).__name__} wraps one of our recommenders, not {model!r:.60}. Name one "
                "with build_model('recbole:LightGCN'), or pass a framework's fitted model through "
                "its adapter's as_recommender."
            )
        self._model, self._was_given_fitted = model, model.is_fitted

    def __repr__(self) -> str:
        name, _, own = super().__repr__().partition("(")
        return f"{name}({self._model!r}{', ' * (own != ')')}{own}"

    @property
    def model(self) -> Recommender:
        """The wrapped model."""
        return self._model

    @property
    def personalised(self) -> bool:  # type: ignore[override]
        return self._model.personalised

    @property
    def depends_on_seed(self) -> bool:  # type: ignore[override]
        return self._model.depends_on_seed

    @property
    def is_fitted(self) -> bool:
        return super().is_fitted or self._was_given_fitted

    @property
    def train(self) -> Interactions:
        if self._train is None and self._was_given_fitted:
            self.fit(self._model.train)
        return super().train

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        if not (self._was_given_fitted and self._model.was_fitted_on(train)):
            self._model, self._was_given_fitted = copy.copy(self._model), False
            self._model.fit(train, validation)
        self.details |= {n: v for n, v in self._model.details.items() if n in _INNER_DETAILS}

    def adjusted(self, **options: Any) -> Self:
        self.train  # noqa: B018  (fits a wrapper around a fitted model)
        return super().adjusted(**options)

    def effective_options(self) -> dict[str, Any]:
        return super().effective_options() | _as_inner(self._model.effective_options())

    def chosen_options(self) -> dict[str, Any]:
        return self.details.get("chosen", {}) | _as_inner(self._model.chosen_options())

    def state(self) -> dict[str, Any]:
        self._model.save(file := io.BytesIO())
        return super().state() | {"model": np.frombuffer(file.getbuffer(), np.uint8)}

    def restore(self, state: dict[str, Any]) -> None:
        self._model = load(io.BytesIO(state.pop("model").tobytes()))
        super().restore(state)


def _as_inner(options: dict[str, Any]) -> dict[str, Any]:
    return {INNER + name: value for name, value in options.items()}
