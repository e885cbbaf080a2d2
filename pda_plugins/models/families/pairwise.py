"""PD, PDA and PDG (Zhang et al., SIGIR 2021), and the BPRMF that they are compared with."""

import logging
from typing import ClassVar

from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.models.contract.options import Options, StageOptions
from pda_plugins.models.families.factor_options import BackboneOptions
from pda_plugins.models.families.factorization import FactorModel
from pda_plugins.models.parts.forecast import PAPER_GAMMA, STEERING, ForecastOptions
from pda_plugins.models.parts.link import Link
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

    def prepare(self) -> tuple[Array, Array]:
        stages, _ = super().prepare()
        return stages, self.folding_weights(is_for_now=False)[None]

    def folding_weights(self, is_for_now: bool) -> Array:
        return over_largest(self.log.item_counts) ** self.options.gamma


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

    def prepare(self) -> tuple[Array, Array]:
        self.train.times(type(self).__name__, "PDG is the variant that needs none.")
        stages = self._training_stages()
        self._stages = self.stages  # cut now, so that an update only has to move them on
        self.record.stages, self.stage_edges = len(stages), stages.edges
        return stages.of_pairs, stages.popularity**self.options.gamma

    def _training_stages(self) -> Stages:
        return Stages.of(self.train, self.options.n_stages)

    def folding_weights(self, is_for_now: bool) -> Array:
        counts = self.log.item_counts
        if is_for_now and self.record.stages != 1:
            counts = self.stages.counts_in(self.stages.latest)
        return over_largest(counts) ** self.options.gamma


class PDAOptions(ForecastOptions, PDOptions):
    gamma: float = Field(PAPER_GAMMA, ge=0, le=10, description="Exponent of popularity in training")
    inference_gamma: float | None = Field(
        None, ge=0, le=10, description="Exponent of the forecast in ranking; None takes gamma"
    )


class PDA(PD):
    """PD, ranking by ELU'(p_u . q_i) * forecast_i ** inference_gamma.

    `forecast="auto"` is whole-history popularity where the held-out rows are known not to come
    after the training rows (in training too, unless `n_stages` or `inference_gamma` is set), and
    otherwise the paper's linear forecast or, given a `horizon`, the learned one.
    """

    options_class: ClassVar[type[Options]] = PDAOptions
    adjustable = STEERING

    def _training_stages(self) -> Stages:
        self.make_forecast()
        logger.info("PDA uses the %s forecast.", self.record.forecast)
        options = self.options
        stated = (options.asked_forecast(), options.n_stages, options.inference_gamma)
        if not self.record.task.has_future and stated == (None, None, None):
            # Held-out rows come from every stage, and no one forecast can put back what training
            # by stage takes out. So train with the popularity that ranking will use.
            logger.info("The split is not one cut in time, so PDA trains on one stage too.")
            return Stages.of(self.train, 1)
        return super()._training_stages()

    def make_link(self) -> Link:
        return Link.product(self.forecast, self.setting("inference_gamma", self.options.gamma))
