"""Baselines that give every user the same scores."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.base import Recommender
from pda_plugins.models.options import Options, StageOptions
from pda_plugins.models.validation import Validator
from pda_plugins.popularity import forecasts
from pda_plugins.popularity.forecasts import ForecastSettings
from pda_plugins.popularity.stages import Stages, over_largest

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

_HALF_LIVES = tuple(2.0**power for power in range(-7, 5))


class SharedScores(Recommender):
    personalised = False
    depends_on_seed = False
    item_scores: Array

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        return np.tile(self.item_scores[columns], (len(rows), 1))

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.topk import rank_shared

        return rank_shared(request, self.item_scores)

    def _stages(self) -> Stages:
        self.train.times(type(self).__name__, "MostPop is the variant that needs none.")
        return Stages.of(self.train, self.options.n_stages)


class MostPop(SharedScores):
    """The items with the most users."""

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self.item_scores = over_largest(train.item_counts)


class MostRecent(SharedScores):
    """The items with the most users in the last stage."""

    options_class: ClassVar[type[Options]] = StageOptions

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self.item_scores = forecasts.last(self._stages(), ForecastSettings())


class DecayPopOptions(StageOptions):
    half_life: float | None = Field(
        None, gt=0, description="In stages. None: chosen on validation rows, or else 0.25"
    )


class DecayPop(SharedScores):
    """Counts in which a row's weight halves every `half_life` stages."""

    options_class: ClassVar[type[Options]] = DecayPopOptions

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        stages = self._stages()

        def scores(half_life: float) -> Array:
            return forecasts.decay(stages, ForecastSettings(half_life=half_life))

        half_life = self.options.half_life or ForecastSettings.half_life
        if self.options.half_life is None and validation is not None:
            validator, recalls = Validator(self, validation), []
            for candidate in _HALF_LIVES:
                self.item_scores = scores(candidate)
                recalls.append(validator.recall())
            half_life = _HALF_LIVES[np.argmax(recalls)]
            self.details |= {"trials": len(recalls), "validation_recall": max(recalls)}
        self.item_scores = scores(half_life)
        self.details["half_life"] = half_life

    def chosen_options(self) -> dict[str, Any]:
        return {"half_life": self.details["half_life"]}
