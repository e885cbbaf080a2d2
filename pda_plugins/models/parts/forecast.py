"""A model's forecast of popularity: its options, and which forecast they ask for."""

from typing import Any

from pydantic import Field, field_validator

from pda_plugins import plugins
from pda_plugins.data.errors import InputError
from pda_plugins.models.contract.options import HorizonOptions
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.popularity.forecasts import ForecastSettings
from pda_plugins.popularity.supplied import as_item_values

PAPER_GAMMA = 0.22
FORECAST_OF = {"alpha": "linear", "n_substages": "substage", "half_life": "decay"}
STEERING = ("forecast", "inference_gamma", *FORECAST_OF)  # these change with no retraining
_WITHOUT_HORIZON = ("last", "linear", "substage", "history")


class ForecastOptions(HorizonOptions):
    inference_gamma: float | None = Field(
        None, ge=0, le=10, description="Exponent of the forecast; None is chosen on validation rows"
    )
    forecast: str | dict[str, float] = Field(
        "auto", description="auto, linear, last, substage, decay, learned, history, or item values"
    )
    alpha: float | None = Field(None, description="Slope of the linear forecast; None is 0.5")
    n_substages: int | None = Field(
        None, ge=1, description="Parts of a stage, for substage; None is 4"
    )
    half_life: float | None = Field(
        None, gt=0, description="In stages, for decay; None is a quarter of the horizon"
    )

    @field_validator("forecast", mode="before")
    @classmethod
    def _known_forecast(cls, forecast: Any) -> Any:
        if not isinstance(forecast, str):
            return as_item_values(forecast)
        if forecast != "auto":
            plugins.lookup("forecast", forecast)
        return forecast

    def asked_forecast(self) -> str | dict[str, float] | None:
        """The forecast that these options name, or that one of them belongs to."""
        if self.forecast != "auto":
            return self.forecast
        given = {name: getattr(self, name) for name in FORECAST_OF}
        given = {name: value for name, value in given.items() if value is not None}
        if len(given) > 1:  # as in a configuration that spells out the defaults
            given = {
                n: value for n, value in given.items() if value != getattr(ForecastSettings, n)
            }
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} belong to different forecasts. Name one.")
        return next((FORECAST_OF[name] for name in given), None)

    def check_horizon(self, forecast: str | dict[str, float]) -> None:
        if self.horizon is not None and forecast in _WITHOUT_HORIZON:
            raise InputError(
                f"The {forecast} forecast has no horizon. Drop horizon, or use the forecast "
                "'learned' or 'decay'."
            )


def own_exponent(model: Recommender) -> float:
    """The `inference_gamma` in effect; 0 for a model that has none.

    Where none is set or chosen, PDA has that of its training, a wrapper the paper's, and AutoPDA 1.
    """
    if "inference_gamma" not in model.adjustable:
        return 0.0
    default = PAPER_GAMMA if model.score_scale == "positive" else 1.0
    return model.setting("inference_gamma", getattr(model.options, "gamma", default))
