"""Calibrated popularity (Abdollahpouri et al. 2021)."""

from typing import ClassVar

from pydantic import Field

from pda_plugins.models.contract.options import Options
from pda_plugins.models.rerankers.greedy import GreedyReranker, PoolOptions


class CalibrationOptions(PoolOptions):
    lambda_: float = Field(0.9, ge=0, le=1, description="Weight of matching the user's profile")


class CalibratedPopularity(GreedyReranker):
    """Greedy re-ranking towards the user's own mix of head, middle and tail items.

    From Abdollahpouri et al. (2021). Each step adds the item that gives the list the highest
    (1 - lambda_) * sum of scores - lambda_ * UPD. One item moves the sum far more than it moves
    UPD, so most of the effect lies above a `lambda_` of 0.5.
    """

    options_class: ClassVar[type[Options]] = CalibrationOptions
    adjustable = ("lambda_", "pool")

    @property
    def rule(self) -> int:
        from pda_plugins.engine.covering import CALIBRATION

        return CALIBRATION
