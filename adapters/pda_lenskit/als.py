"""LensKit's biased matrix factorisation, with a `bias` switch that works."""

import copy
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from lenskit.als import BiasedMFConfig, BiasedMFScorer
from lenskit.als._explicit import BiasedMFTrainer
from lenskit.basic import BiasModel
from lenskit.data import Dataset, ItemList, QueryInput, RecQuery
from lenskit.training import TrainingOptions
from pydantic import AliasChoices, ConfigDict, Field

from pda_lenskit.checks import check_cpu, check_keys
from pda_plugins.adapter import InputError


class SwitchedConfig(BiasedMFConfig):
    model_config = ConfigDict(extra="forbid")

    bias: bool = True
    # LensKit's default is 50 in 2025 and 64 in 2026.
    embedding_size: int = Field(
        64, gt=0, validation_alias=AliasChoices("embedding_size", "features")
    )
    # LensKit's default refits the user in a pipeline, which then scores unlike the bare model.
    user_embeddings: bool | Literal["prefer"] = "prefer"


class _UnbiasedTrainer(BiasedMFTrainer):
    def prepare_matrix(self, data: Dataset) -> Any:
        self.scorer.bias = BiasModel(damping=0.0, global_bias=0.0)
        ratings = data.interactions().matrix().scipy(attribute="rating", layout="coo")
        return ratings.astype(np.float32)


class BiasedMF(BiasedMFScorer):
    """LensKit's ALS. `bias=False` drops the global mean and the user and item biases."""

    config: SwitchedConfig

    @classmethod
    def validate_config(cls, data: Mapping[str, Any] | None = None) -> Any:
        check_keys(cls, dict(data or {}))
        return super().validate_config(data)

    def create_trainer(self, data: Dataset, options: TrainingOptions) -> Any:
        check_cpu("BiasedMF", options)
        if "rating" not in data.interactions().attribute_names:
            raise InputError("BiasedMF predicts ratings, and the data has none.")
        return (BiasedMFTrainer if self.config.bias else _UnbiasedTrainer)(self, data, options)

    def __call__(self, query: QueryInput, items: ItemList) -> ItemList:
        query, scorer = RecQuery.create(query), self
        if self.config.user_embeddings == "prefer" and query.user_id not in self.users.index:
            # Under "prefer", LensKit never fits a vector to a history, even where it has no other.
            scorer = copy.copy(self)
            scorer.config = self.config.model_copy(update={"user_embeddings": True})
        return BiasedMFScorer.__call__(scorer, query, items)
