"""Baselines that give every user the same scores."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.choosing import choose
from pda_plugins.models.contract.exporting import Export
from pda_plugins.models.contract.options import HorizonOptions, Options, StageOptions
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.validation import Validator
from pda_plugins.models.parts.incremental import Incremental
from pda_plugins.popularity import forecasts
from pda_plugins.popularity.forecasts import ForecastSettings
from pda_plugins.popularity.stages import over_largest

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

_HALF_LIVES = tuple(2.0**power for power in range(-7, 5))
_NO_TIMES = "MostPop is the variant that needs none."


class SharedScores(Incremental):
    personalised = False
    depends_on_seed = False
    uses_validation = False
    item_scores: Array

    @abstractmethod
    def count(self) -> Array:
        """Each item's score, from the log as it stands."""

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self.item_scores = self.count()

    def take_in(self, growth: Growth) -> None:
        self.item_scores = self.count()

    def serving(self, visitors: Interactions) -> Recommender:
        return self.with_audience(visitors)

    def expected_popularity(self) -> Array:
        return self.item_scores

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        return np.tile(self.item_scores[columns], (len(rows), 1))

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.topk import rank_shared

        return rank_shared(request, self.item_scores)

    def export(self) -> Export:
        if not self.keeps_ours("score"):
            return super().export()
        # Decayed counts can be too small for single precision, and their logarithms are not.
        items = np.log(np.maximum(self.item_scores, 1e-300)).astype(np.float32)[:, None]
        users = np.ones((self.log.n_users, 1), np.float32)
        return self.exported(users, items, users[0], [])


class MostPop(SharedScores):
    """The items with the most users."""

    def count(self) -> Array:
        return over_largest(self.log.item_counts)


class MostRecent(SharedScores):
    """The items with the most users in the last stage."""

    options_class: ClassVar[type[Options]] = StageOptions

    def count(self) -> Array:
        self.log.times("MostRecent", _NO_TIMES)
        return forecasts.last(self.stages, ForecastSettings())


class DecayPopOptions(HorizonOptions):
    half_life: float | None = Field(
        None, gt=0, description="In stages. None: chosen on validation rows, or a quarter horizon"
    )


class DecayPop(SharedScores):
    """Counts in which a user's weight halves every `half_life` stages."""

    options_class: ClassVar[type[Options]] = DecayPopOptions
    uses_validation = True

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        train.times("DecayPop", _NO_TIMES)
        if self.options.half_life is None and validation is not None:
            validator = Validator(self, validation)

            def recall(half_life: float) -> float:
                self.item_scores = over_largest(self.stages.decayed(half_life))
                return validator.recall()

            best = choose(_HALF_LIVES, recall)
            self.record.chosen = {"half_life": best.candidate}
            self.record.trials, self.record.validation_recall = best.trials, best.value
        default = ForecastSettings.for_horizon(self.horizon_in_stages).half_life
        self.record.half_life = self.setting("half_life", default)
        self.item_scores = self.count()

    def count(self) -> Array:
        return over_largest(
            self.stages.decayed(self.record.half_life or ForecastSettings.half_life)
        )
