"""DICE (Zheng et al., WWW 2021). Training needs the `torch` extra."""

from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from pda_plugins.models.contract.options import Options
from pda_plugins.models.families.factor_options import AdamOptions
from pda_plugins.models.families.factorization import Epochs, FactorModel


class DICEOptions(AdamOptions):
    factors: int = Field(
        64, ge=2, le=4096, multiple_of=2, description="Half for interest, half for conformity"
    )
    cause_weight: float = Field(0.1, ge=0, description="Of the interest and conformity losses")
    discrepancy: float = Field(0.01, ge=0, description="Of the distance between the two halves")
    margin: float = Field(40, ge=0, description="By which a popular negative's count is higher")
    decay: float = Field(0.9, gt=0, le=1, description="Of margin and cause_weight, each epoch")


class DICE(FactorModel):
    """Separate vectors for interest and for conformity, scored by the sum of their products."""

    options_class: ClassVar[type[Options]] = DICEOptions

    def torch_training(self) -> Callable[..., Epochs]:
        from pda_plugins.models.families.neural.dice import DICETraining

        return DICETraining
