"""BPRMF(t)-pop (Nagatani and Sato 2017). Training needs the `torch` extra."""

from collections.abc import Callable
from typing import ClassVar

from pda_plugins.data.arrays import Array
from pda_plugins.models.contract.options import Options, StageOptions
from pda_plugins.models.families.factor_options import AdamOptions
from pda_plugins.models.families.factorization import Epochs, FactorModel
from pda_plugins.popularity.stages import Stages


class BPRMFtPopOptions(StageOptions, AdamOptions):
    pass


class BPRMFtPop(FactorModel):
    """BPRMF with item biases for each stage: p_u . q_i + (1 + c_u) * (b_i + b_it).

    It ranks with the last stage's, which stand in one more column of the factors.
    """

    options_class: ClassVar[type[Options]] = BPRMFtPopOptions

    def prepare(self) -> tuple[Array, Array]:
        self.train.times("BPRMFtPop", "BPRMF needs none.")
        stages = Stages.of(self.train, self.options.n_stages)
        self.record.stages = len(stages)
        return stages.of_pairs, stages.popularity

    def torch_training(self) -> Callable[..., Epochs]:
        from pda_plugins.models.families.neural.stage_biases import StageBiasTraining

        return StageBiasTraining
