"""Deep matrix factorisation (Xue et al., IJCAI 2017). Training needs the `torch` extra."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import require
from pda_plugins.models.contract.options import Options
from pda_plugins.models.families.factorization import Epochs, FactorModel

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

FLOOR = 1e-6


class DMFOptions(Options):
    factors: int = Field(64, ge=1, le=4096, description="Size of each tower's final layer")
    hidden: int = Field(64, ge=1, le=4096, description="Size of each tower's first layer")
    negatives: int = Field(5, ge=1, le=100, description="Sampled zeros per rating")
    epochs: int = Field(20, ge=1, description="The most epochs; all run without validation rows")
    patience: int = Field(5, ge=1, description="Epochs without a better validation Recall@20")
    learning_rate: float = Field(0.001, gt=0, le=1, description="Of Adam")
    batch_size: int | None = Field(
        None, ge=1, description="Ratings per step; None is a hundredth of them, and at least 256"
    )


class DMF(FactorModel):
    """Two towers, over the user's row and the item's column of ratings; the score is their cosine.

    The loss is the cross-entropy of the cosine, floored at 1e-6, against rating / highest rating.
    The towers read sparse rows, so memory grows with the ratings and not with users x items.
    """

    options_class: ClassVar[type[Options]] = DMFOptions

    @property
    def uses_ratings(self) -> bool:
        return True

    def start(self) -> Epochs:
        require("torch", "DMF")
        from pda_plugins.models.families.neural.towers import TowerTraining

        self.record.engine = "torch"
        return TowerTraining(self.train, self.options)

    def score(self, users: Any, items: Any = None) -> Array:
        return np.maximum(super().score(users, items), FLOOR)

    def rank(self, request: "Request") -> "Ranking":
        ranking = super().rank(request)
        return ranking._replace(scores=np.maximum(ranking.scores, FLOOR))
