"""A forecast of popularity on top of any model: BPRMF-A and DICE-A of Zhang et al. (2021)."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array, padded
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.validation import Validator
from pda_plugins.models.families.factorization import FactorModel
from pda_plugins.models.parts.forecast import PAPER_GAMMA, STEERING, ForecastOptions
from pda_plugins.models.parts.interest import Vectors
from pda_plugins.models.parts.link import Link
from pda_plugins.models.parts.wrapper import Wrapper
from pda_plugins.popularity.forecasts import FLOOR
from pda_plugins.popularity.stages import over_largest

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

_GAMMAS = (0.0, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.22, 0.3, 0.4, 0.5, 0.7, 1.0, 1.4, 2.0)
_RARE = 0.25  # of the mean forecast: items far below this count as equally rare


class AdjustedOptions(ForecastOptions):
    inference_gamma: float | None = Field(
        None,
        ge=-10,
        le=10,
        description="Exponent of the forecast; below 0 it takes popularity out; None is chosen",
    )


class Adjusted(Wrapper):
    """Ranks by ELU'(the wrapped model's score) * forecast_i ** inference_gamma.

    A score that has passed through ELU' already, as PD's has, does not pass through it again.
    Nor does a probability, which is multiplied by the number of items instead.
    `inference_gamma` is chosen on the validation rows, and is 0.22 without any.

    An exponent below 0 takes popularity out. The weight is then
    (1 + forecast_i / a quarter of the mean forecast) ** inference_gamma, since dividing by a
    forecast near 0 would fill every list with the items that have none.
    """

    options_class: ClassVar[type[Options]] = AdjustedOptions
    adjustable = STEERING

    @property
    def score_scale(self) -> str:
        return "positive"

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        if self._removes_own_popularity:
            super().learn(train, validation)
            self.make_forecast()  # which may be the wrapped model's
            return
        self.make_forecast()  # first, so that a mistake shows before the long part
        super().learn(train, validation)
        if self.options.inference_gamma is None and validation is not None:
            self.choose_options(
                [{"inference_gamma": gamma} for gamma in _GAMMAS], Validator(self, validation)
            )

    @property
    def _removes_own_popularity(self) -> bool:
        """Whether the exponent is below 0, and no option asks for a forecast of the future."""
        options = self.options
        is_negative = options.inference_gamma is not None and options.inference_gamma < 0
        asks_none = options.asked_forecast() in (None, "history") and options.horizon is None
        return is_negative and asks_none

    def make_forecast(self) -> None:
        """What is taken out is what the model put in: its forecast, or the counts that it saw."""
        if not self._removes_own_popularity:
            super().make_forecast()
            return
        own = self.model.expected_popularity()
        if own is None or self.options.forecast == "history":
            values, self.record.forecast = self.log.item_counts, "history"
        else:
            values, self.record.forecast = padded(own, self.log.n_items), "the wrapped model's"
        self.forecast, self._link = np.maximum(over_largest(values), FLOOR), None
        self.record.items_without_forecast = 0

    def adjusted(self, **options: Any) -> Self:
        model = super().adjusted(**options)
        if model._removes_own_popularity != self._removes_own_popularity:
            model.make_forecast()
        return model

    def _weights(self) -> Array:
        gamma = self.setting("inference_gamma", PAPER_GAMMA)
        if gamma < 0:
            return (1 + self.forecast / (_RARE * self.forecast.mean())) ** gamma
        return self.forecast**gamma

    def make_link(self) -> Link:
        if self._inner_vectors is not None and self.model.score_scale == "positive":
            return Link(weights=self._weights() * self.model.link.weights)  # type: ignore[attr-defined]
        return Link(weights=self._weights())

    @property
    def _inner_vectors(self) -> Vectors | None:
        """Those of a wrapped factor model that knows all that we know, which are quick to rank."""
        model = self.model
        is_plain = isinstance(model, FactorModel) and type(model).score is FactorModel.score
        sizes = (model.audience.n_users, model.log.n_items)
        if is_plain and sizes == (self.audience.n_users, self.log.n_items):
            return getattr(model, "vectors", None)
        return None

    @property
    def vectors(self) -> Vectors:
        return self._inner_vectors or super().vectors

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        if (vectors := self._inner_vectors) is not None:
            return self.link.scores(vectors.match(rows, columns), columns)
        scores = self._interest.match(rows, slice(None) if items is None else columns)
        if self.model.score_scale == "any":
            return self.link.scores(scores, columns)
        if self.model.score_scale == "log":
            return np.exp(scores) * self._weights()[columns]
        if self.model.score_scale == "probability":
            scores = scores * self.model.log.n_items  # so that 1 is indifference, as after ELU'
        # What the wrapped model does not know has an interest of 0, and ELU'(0) is 1.
        scores[rows >= self.model.audience.n_users] = 1
        scores[:, columns >= self.model.log.n_items] = 1
        return scores * self._weights()[columns]

    def rank(self, request: "Request") -> "Ranking":
        vectors = self._inner_vectors
        return self.rank_by_score(request) if vectors is None else vectors.top(request, self.link)
