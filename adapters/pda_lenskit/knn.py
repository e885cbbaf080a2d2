"""UserKNN with every option in effect: on LensKit's scorer where it can, on the core otherwise."""

from typing import Any, Literal, Self, cast

import numpy as np
from lenskit.data import Dataset, ItemList, QueryInput, RecQuery, from_interactions_df
from lenskit.knn import UserKNNScorer
from lenskit.training import TrainingOptions
from pydantic import Field, model_validator

from pda_lenskit.checks import check_cpu
from pda_lenskit.config import CoreConfig, config_class, offers
from pda_lenskit.dataset import has_refused_rows, without_refusals
from pda_lenskit.scorer import CoreScorer
from pda_plugins.adapter import Array, UserKNNOptions, check_ratings

# LensKit's cosines are single precision: one that is exactly 0, or exactly min_sim, is off by this.
_ROUNDING = 1e-6


class EngineOptions(UserKNNOptions):
    engine: Literal["auto", "lenskit", "core"] = Field(
        "auto", description="auto takes LensKit's scorer wherever it can express the options"
    )

    def beyond_lenskit(self) -> list[str]:
        beyond = {
            "min_sim below 0": self.min_sim < 0,
            "min_nbrs=0": self.min_nbrs == 0,
            "repeats=True": bool(self.repeats),
            "similarity_over='common'": self.similarity_over == "common",
            "center=False": not self.center and self.feedback == "explicit",
        }
        return [option for option, is_set in beyond.items() if is_set]

    @model_validator(mode="after")
    def _engine_can(self) -> Self:
        if self.engine == "lenskit" and self.beyond_lenskit():
            raise ValueError(f"engine='lenskit' cannot do {', '.join(self.beyond_lenskit())}")
        return self


_OFFER = offers()["UserKNN"]
UserKNNConfig = config_class(_OFFER, __name__, EngineOptions)


class _CosineScorer(UserKNNScorer):
    """LensKit leaves a query's history unnormalised, so in a pipeline min_sim is no cosine."""

    def _get_user_data(self, query: RecQuery) -> Any:
        user = super()._get_user_data(query)
        if user is None:
            return None
        squares = np.square(user.ratings).sum()
        if (history := query.query_items) is not None:
            # The norm is over all of the user's items, also those that training lacks.
            ratings = history.field("rating") if self.config.explicit else np.ones(len(history))
            squares = np.square(np.asarray(ratings, np.float32) - user.mean).sum()
        return user._replace(ratings=user.ratings / np.float32(np.sqrt(squares) or 1))


class UserKNN(CoreScorer):
    """Takes the options of `pda_plugins.UserKNN`, and `engine` to force "lenskit" or "core"."""

    config: UserKNNConfig  # type: ignore[valid-type]
    offer = _OFFER

    @property
    def engine(self) -> str:
        """The one that computes the scores: "lenskit" or "core"."""
        options = cast(EngineOptions, cast(CoreConfig, self.config).options())
        return "core" if options.engine == "core" or options.beyond_lenskit() else "lenskit"

    def is_trained(self) -> bool:
        return hasattr(self, "_stock") or super().is_trained()

    def train(self, data: Dataset, options: TrainingOptions | None = None) -> None:
        options = options or TrainingOptions()
        if self.is_trained() and not options.retrain:
            return
        if self.engine == "core":
            super().train(data, options)
            return
        own = self.new_core().options
        self._drops_refusals = own.feedback == "implicit" and has_refused_rows(data)
        check_cpu("UserKNN", options)
        check_ratings(
            own.feedback, own.center, data.interaction_table(format="pandas").get("rating")
        )
        if self._drops_refusals:
            rows = data.interaction_table(format="pandas", original_ids=True)
            data = from_interactions_df(rows[rows["rating"] > 0])
        stock = _CosineScorer(
            max_nbrs=own.max_nbrs,
            min_nbrs=own.min_nbrs,
            min_sim=max(own.min_sim - _ROUNDING, _ROUNDING),
            feedback=own.feedback,
        )
        stock.train(data, options)
        self._stock = stock

    def __call__(self, query: QueryInput, items: ItemList) -> ItemList:
        if not hasattr(self, "_stock"):
            return super().__call__(query, items)
        if self._drops_refusals:
            query = without_refusals(RecQuery.create(query))
        return self._stock(query, items)

    def _score_all(self, query: RecQuery) -> Array:
        if (history := query.query_items) is None:
            return super()._score_all(query)
        core: Any = self.core
        return core.score_history(history.ids(), history.field("rating"), query.user_id)
