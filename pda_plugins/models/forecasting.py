"""What the models that rank with a forecast of popularity share."""

import logging
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.base import Recommender
from pda_plugins.models.options import StageOptions
from pda_plugins.popularity.forecasts import FLOOR, ForecastSettings, run_forecast
from pda_plugins.popularity.stages import Stages, over_largest
from pda_plugins.popularity.supplied import ItemValues, align, as_item_values

PAPER_GAMMA = 0.22
logger = logging.getLogger(__name__)


class ForecastOptions(StageOptions):
    inference_gamma: float | None = Field(
        None, ge=0, le=10, description="Exponent of the forecast; None is chosen on validation rows"
    )
    forecast: str | dict[str, float] = Field(
        "auto", description="auto, linear, last, substage, decay, learned, history, or item values"
    )
    alpha: float = Field(ForecastSettings.alpha, description="Slope of the linear forecast")
    n_substages: int = Field(
        ForecastSettings.n_substages, ge=1, description="Parts of a stage, for substage"
    )
    half_life: float = Field(ForecastSettings.half_life, gt=0, description="In stages, for decay")

    @field_validator("forecast", mode="before")
    @classmethod
    def _known_forecast(cls, forecast: Any) -> Any:
        if not isinstance(forecast, str):
            return as_item_values(forecast)
        if forecast != "auto":
            plugins.lookup("forecast", forecast)
        return forecast


class Forecasting(Recommender):
    """A model whose forecast, and its exponent, can change after training."""

    adjustable = ("forecast", "inference_gamma", "alpha", "n_substages", "half_life")
    forecast: Array
    _raised: tuple[Array, float, Array] | None = None

    def with_forecast(self, forecast: str | ItemValues | None = None, **options: Any) -> Self:
        """The same trained model with another forecast, with no retraining.

        `forecast` is a name, fresh counts by item, or a fresh log to count. The options
        `inference_gamma`, `alpha`, `n_substages` and `half_life` can change too.
        """
        return self.adjusted(**options if forecast is None else options | {"forecast": forecast})

    def adjusted(self, **options: Any) -> Self:
        model = super().adjusted(**options)
        if options.keys() - {"inference_gamma"}:
            model.make_forecast()
        return model

    def setting(self, name: str) -> Any:
        """An option's value or, where it was left open, what the model chose."""
        given = getattr(self.options, name)
        return self.details.get("chosen", {}).get(name, given) if given in (None, "auto") else given

    def raised_forecast(self, exponent: float) -> Array:
        """Kept from the last call, since frameworks ask for the scores of one user at a time."""
        kept = self._raised
        if kept is None or kept[0] is not self.forecast or kept[1] != exponent:
            self._raised = kept = (self.forecast, exponent, self.forecast**exponent)
        return kept[2]

    def note_future(self, validation: Interactions | None) -> None:
        """Record whether the held-out rows follow the training rows; None where unknown."""
        cut_in_time = self.train.cut_in_time
        if cut_in_time is None and validation is not None:
            cut_in_time = self.train.precedes(validation)
        self.details["cut_in_time"] = cut_in_time

    def make_forecast(self) -> None:
        options, forecast, missing = self.options, self.setting("forecast"), 0
        if forecast == "auto":
            has_future = self.details["cut_in_time"] is not False
            forecast = "linear" if has_future else "history"
            reason = "" if has_future else ", because the split is not one cut in time"
            logger.info("%s uses the %s forecast%s.", type(self).__name__, forecast, reason)
        if isinstance(forecast, str):
            self.train.times(type(self).__name__, "Or give your own values as the forecast.")
            half_life = self.setting("half_life") or ForecastSettings.half_life
            settings = ForecastSettings(options.alpha, options.n_substages, half_life)
            values = run_forecast(forecast, Stages.of(self.train, options.n_stages), settings)
        else:
            counts, missing = align(forecast, self.train.item_ids)
            values, forecast = over_largest(counts), "supplied"
            logger.info("%s items have no forecast and get the floor of %g.", missing, FLOOR)
        self.forecast = np.maximum(values, FLOOR)
        self.details |= {"forecast": forecast, "items_without_forecast": missing}
