"""xQuAD, as Abdollahpouri et al. (2019) use it against popularity bias."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.models.contract.options import Options
from pda_plugins.models.rerankers.greedy import GreedyReranker, PoolOptions
from pda_plugins.popularity.groups import TAIL


class XQuADOptions(PoolOptions):
    lambda_: float = Field(0.5, ge=0, le=1, description="Weight of covering the head and the tail")
    variant: Literal["smooth", "binary"] = Field("smooth", description="How a group gets covered")


class XQuAD(GreedyReranker):
    """Greedy re-ranking that covers head and tail as the user's profile does.

    From Abdollahpouri et al. (2019). A score is 1 / rank, and items outside the pool have none.
    """

    options_class: ClassVar[type[Options]] = XQuADOptions
    adjustable = ("lambda_", "variant", "pool")

    @property
    def rule(self) -> int:
        from pda_plugins.engine.covering import BINARY_COVER, SMOOTH_COVER

        return SMOOTH_COVER if self.options.variant == "smooth" else BINARY_COVER

    def groups(self) -> Array:
        """The tail, and all the rest."""
        return (super().groups() == TAIL).astype(np.int8)
