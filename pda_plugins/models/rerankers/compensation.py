"""Popularity compensation (Zhu et al. 2021)."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.models.contract.options import Options
from pda_plugins.models.parts.wrapper import Wrapper


class CompensationOptions(Options):
    alpha: float = Field(0.5, ge=0, description="Size of the compensation, relative to the scores")
    beta: float = Field(0.5, ge=0, le=1, description="How far it follows the user's own scores")


class PopularityCompensation(Wrapper):
    """Adds more to an item's score the fewer users it has: BPR-PC (Zhu et al. 2021).

    With C = (beta * s + 1 - beta) / (count + 1), the score is s + alpha * C * |s| / |C|, where the
    norms run over the user's unseen items. A probability is first multiplied by the number of
    items: beside 1 - beta it would vanish, and every user would get the same rare items.
    """

    options_class: ClassVar[type[Options]] = CompensationOptions
    adjustable = ("alpha", "beta")

    @property
    def personalised(self) -> bool:  # type: ignore[override]
        """The norms differ by user, even where the wrapped scores do not."""
        return True

    def score(self, users: Any, items: Any = None) -> Array:
        options, codes = self.options, self.user_codes(users)
        scores = np.array(self.model.score(users), float)
        if self.model.score_scale == "probability":
            scores *= self.log.n_items
        extra = (options.beta * scores + 1 - options.beta) / (self.log.item_counts + 1)
        counts = ~np.isnan(scores)
        counts[self.audience.by_user.pairs_of(codes)] = False
        own, added = (np.sqrt(np.square(v).sum(axis=1, where=counts)) for v in (scores, extra))
        scale = np.divide(own, added, out=np.zeros(len(own)), where=added > 0)
        scores += options.alpha * scale[:, None] * extra
        return scores if items is None else scores[:, self.item_codes(items)]
