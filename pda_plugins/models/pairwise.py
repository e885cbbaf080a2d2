"""PD, PDA and PDG (Zhang et al., SIGIR 2021), and the BPRMF that they are compared with."""

import logging
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.factorization import FactorModel, FactorOptions
from pda_plugins.models.options import Options, StageOptions
from pda_plugins.popularity.forecasts import FLOOR, ForecastSettings, run_forecast
from pda_plugins.popularity.stages import Stages, over_largest
from pda_plugins.popularity.supplied import ItemValues, align, as_item_values

logger = logging.getLogger(__name__)


class BPRMF(FactorModel):
    """Matrix factorisation with the BPR loss on raw dot products (Rendle et al. 2009)."""


class PDGOptions(FactorOptions):
    gamma: float = Field(0.02, ge=0, le=10, description="Exponent of popularity in training")


class PDG(FactorModel):
    """PD with one popularity for the whole history, so it needs no timestamps."""

    options_class: ClassVar[type[Options]] = PDGOptions
    deconfounded = True

    def prepare(self, validation: Interactions | None) -> tuple[Array, Array]:
        stages, _ = super().prepare(validation)
        return stages, over_largest(self.train.item_counts[None]) ** self.options.gamma


class PDOptions(StageOptions, PDGOptions):
    pass


class PD(FactorModel):
    """Popularity-bias deconfounding: learns with each stage's popularity, and ranks without it.

    Training scores an item by ELU'(p_u . q_i) * m_it ** gamma, where m_it is its popularity in
    the stage of the sample's positive. Ranking uses ELU'(p_u . q_i) alone.
    """

    options_class: ClassVar[type[Options]] = PDOptions
    deconfounded = True
    stage_edges: Array

    def prepare(self, validation: Interactions | None) -> tuple[Array, Array]:
        self.train.times(type(self).__name__, "PDG is the variant that needs none.")
        stages = self._training_stages(validation)
        self.details["stages"] = len(stages)
        return stages.of_pairs, stages.popularity**self.options.gamma

    def _training_stages(self, validation: Interactions | None) -> Stages:
        stages = Stages.of(self.train, self.options.n_stages)
        self.stage_edges = stages.edges
        return stages


class PDAOptions(PDOptions):
    gamma: float = Field(0.22, ge=0, le=10, description="Exponent of popularity in training")
    inference_gamma: float | None = Field(
        None, ge=0, le=10, description="Exponent of the forecast in ranking; None takes gamma"
    )
    forecast: str | dict[str, float] = Field(
        "auto", description="auto, linear, last, substage, decay, history, or values by item"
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


class PDA(PD):
    """PD, ranking by ELU'(p_u . q_i) * forecast_i ** inference_gamma.

    `forecast="auto"` is whole-history popularity where the held-out rows are known not to come
    after the training rows (in training too, unless `n_stages` or `inference_gamma` is set), and
    the paper's linear forecast otherwise.
    """

    options_class: ClassVar[type[Options]] = PDAOptions
    forecast: Array
    adjustable = ("forecast", "inference_gamma", "alpha", "n_substages", "half_life")

    def _training_stages(self, validation: Interactions | None) -> Stages:
        stages, options = super()._training_stages(validation), self.options
        cut_in_time = self.train.cut_in_time
        if cut_in_time is None and validation is not None:
            cut_in_time = self.train.precedes(validation)
        self.details["cut_in_time"] = cut_in_time
        self._make_forecast(stages)
        by_default = (options.forecast, options.n_stages, options.inference_gamma)
        if cut_in_time is False and by_default == ("auto", None, None):
            # Held-out rows come from every stage, and no one forecast can put back what training
            # by stage takes out. So train with the popularity that ranking will use.
            logger.info("PDA also trains with whole-history popularity. Set n_stages for stages.")
            return Stages.of(self.train, 1)
        return stages

    def _make_forecast(self, stages: Stages) -> None:
        options, forecast, missing = self.options, self.options.forecast, 0
        if forecast == "auto":
            has_future = self.details["cut_in_time"] is not False
            forecast = "linear" if has_future else "history"
            reason = "" if has_future else ", because the split is not one cut in time"
            logger.info("PDA uses the %s forecast%s.", forecast, reason)
        if isinstance(forecast, str):
            settings = ForecastSettings(options.alpha, options.n_substages, options.half_life)
            values = run_forecast(forecast, stages, settings)
        else:
            counts, missing = align(forecast, self.train.item_ids)
            values, forecast = over_largest(counts), "supplied"
            logger.info("%s items have no forecast and get the floor of %g.", missing, FLOOR)
        self.forecast = np.maximum(values, FLOOR)
        self.details |= {"forecast": forecast, "items_without_forecast": missing}

    def ranking_weights(self) -> Array:
        gamma = self.options.inference_gamma
        return self.forecast ** (self.options.gamma if gamma is None else gamma)

    def with_forecast(self, forecast: str | ItemValues | None = None, **options: Any) -> Self:
        """A model with the same vectors and another forecast, with no retraining.

        `forecast` is a name, fresh counts by item, or a fresh log to count. The options
        `inference_gamma`, `alpha`, `n_substages` and `half_life` can change too.
        """
        return self.adjusted(**options if forecast is None else options | {"forecast": forecast})

    def adjusted(self, **options: Any) -> Self:
        model = super().adjusted(**options)
        if options:
            model._make_forecast(Stages(self.train, self.train.times("PDA"), self.stage_edges))
        return model
