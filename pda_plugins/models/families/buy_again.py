"""The baseline to beat where items come again."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.choosing import choose
from pda_plugins.models.contract.options import Options, StageOptions
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.validation import Validator
from pda_plugins.models.parts.habits import Habits, with_own_scores
from pda_plugins.models.parts.incremental import Incremental
from pda_plugins.popularity.stages import over_largest

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

_HALF_LIVES = (2.0, 1 / 16, 1 / 4, 0.5, 1.0, 4.0, 8.0, 32.0)  # the first is the default
_TIE_BREAK = 1e-9  # what popularity weighs among a user's own items


class BuyAgainOptions(StageOptions):
    repeats: bool | None = Field(True, description="Seen items can be recommended again")
    half_life: float | None = Field(
        None, gt=0, description="In stages. None: chosen on validation rows, or else 2"
    )


class BuyAgain(Incremental):
    """A user's own items by their decayed counts, and after them the popular items.

    An own item scores 1 plus its count, in which a row's weight halves every `half_life` stages.
    Another scores its decayed popularity, from 0 to 1. Without timestamps nothing decays.
    """

    options_class: ClassVar[type[Options]] = BuyAgainOptions
    depends_on_seed = False
    item_scores: Array
    _habits: Habits | None = None

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        is_open = self.options.half_life is None and train.timestamps is not None
        if is_open and validation is not None:
            validator = Validator(self, validation)

            def recall(half_life: float) -> float:
                self._count(half_life)
                return validator.recall()

            best = choose(_HALF_LIVES, recall)
            self.record.chosen = {"half_life": best.candidate}
            self.record.trials, self.record.validation_recall = best.trials, best.value
        self._count(self.setting("half_life", _HALF_LIVES[0]))
        self._habits = self.habits  # counted now, so that an update only has to add to them

    def _count(self, half_life: float) -> None:
        self.record.half_life, self._habits = half_life, None
        has_times = self.log.timestamps is not None
        counts = self.stages.decayed(half_life) if has_times else self.log.item_counts
        self.item_scores = over_largest(counts).astype(np.float32)

    @property
    def habits(self) -> Habits:
        if self._habits is None:
            self._habits = Habits.of(self.audience, *self._clock())
        return self._habits

    def _clock(self) -> tuple[float, float]:
        """The half-life in the log's unit, and the time at its end."""
        if self.log.timestamps is None:
            return np.inf, 0
        return self.setting(
            "half_life", _HALF_LIVES[0]
        ) * self.stages.length, self.stages.period.last

    def take_in(self, growth: Growth) -> None:
        habits = self._habits
        self._count(self.setting("half_life", _HALF_LIVES[0]))
        if habits is not None:
            self._habits = habits.after(growth, self._clock()[1])

    def serving(self, visitors: Interactions) -> Recommender:
        model = self.with_audience(visitors)
        model._habits = None
        return model

    def expected_popularity(self) -> Array:
        return self.item_scores

    def _own_scores(self, users: Array) -> tuple[Array, Array, Array]:
        owners, items, counts = self.habits.of_users(users)
        return owners, items, 1 + counts + _TIE_BREAK * (1 + self.item_scores[items].astype(float))

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        scores = np.tile(self.item_scores[columns].astype(float), (len(rows), 1))
        return with_own_scores(scores, columns, self.log.n_items, self._own_scores(rows))

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.topk import rank_factors

        ones = np.ones((len(self.habits.own.lengths), 1), np.float32)
        return rank_factors(request, ones, self.item_scores[:, None], own=self._own_scores)
