"""BPRMF(t)-pop (Nagatani and Sato 2017). Training needs the `torch` extra."""

from collections.abc import Callable
from typing import ClassVar

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.factor_options import AdamOptions
from pda_plugins.models.factorization import Epochs, FactorModel
from pda_plugins.models.options import Options, StageOptions
from pda_plugins.popularity.stages import Stages


class BPRMFtPopOptions(StageOptions, AdamOptions):
    pass


class BPRMFtPop(FactorModel):
    """BPRMF with item biases for each stage: p_u . q_i + (1 + c_u) * (b_i + b_it).

    It ranks with the last stage's, which stand in one more column of the factors.
    """

    options_class: ClassVar[type[Options]] = BPRMFtPopOptions

    def prepare(self, validation: Interactions | None) -> tuple[Array, Array]:
        self.train.times("BPRMFtPop", "BPRMF needs none.")
        stages = Stages.of(self.train, self.options.n_stages)
        self.details["stages"] = len(stages)
        return stages.of_pairs, stages.popularity

    def torch_training(self) -> Callable[..., Epochs]:
        from pda_plugins.models.neural.stage_biases import StageBiasTraining

        return StageBiasTraining
