"""PD, PDA and PDG (Zhang et al., SIGIR 2021), and the BPRMF that they are compared with."""

import logging
from typing import ClassVar

from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.factor_options import BackboneOptions
from pda_plugins.models.factorization import FactorModel
from pda_plugins.models.forecasting import PAPER_GAMMA, Forecasting, ForecastOptions
from pda_plugins.models.options import Options, StageOptions
from pda_plugins.popularity.stages import Stages, over_largest

logger = logging.getLogger(__name__)


class BPRMF(FactorModel):
    """Matrix factorisation with the BPR loss on raw dot products (Rendle et al. 2009)."""


class PDGOptions(BackboneOptions):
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


class PDAOptions(ForecastOptions, PDOptions):
    gamma: float = Field(PAPER_GAMMA, ge=0, le=10, description="Exponent of popularity in training")
    inference_gamma: float | None = Field(
        None, ge=0, le=10, description="Exponent of the forecast in ranking; None takes gamma"
    )


class PDA(Forecasting, PD):
    """PD, ranking by ELU'(p_u . q_i) * forecast_i ** inference_gamma.

    `forecast="auto"` is whole-history popularity where the held-out rows are known not to come
    after the training rows (in training too, unless `n_stages` or `inference_gamma` is set), and
    the paper's linear forecast otherwise.
    """

    options_class: ClassVar[type[Options]] = PDAOptions

    def _training_stages(self, validation: Interactions | None) -> Stages:
        stages, options = super()._training_stages(validation), self.options
        self.note_future(validation)
        self.make_forecast()
        by_default = (options.forecast, options.n_stages, options.inference_gamma)
        if self.details["cut_in_time"] is False and by_default == ("auto", None, None):
            # Held-out rows come from every stage, and no one forecast can put back what training
            # by stage takes out. So train with the popularity that ranking will use.
            logger.info("PDA also trains with whole-history popularity. Set n_stages for stages.")
            return Stages.of(self.train, 1)
        return stages

    def ranking_weights(self) -> Array:
        gamma = self.options.inference_gamma
        return self.raised_forecast(self.options.gamma if gamma is None else gamma)
