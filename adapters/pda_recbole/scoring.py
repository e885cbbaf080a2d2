"""A fitted RecBole model as one of our recommenders."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction

from pda_plugins.adapter import Array, FrameworkScores, derived_seed, id_text, torch_seed
from pda_recbole.base import CoreRecommender
from pda_recbole.dataset import training_log
from pda_recbole.generic import FittedAtOnce

_PAIRS_AT_ONCE = 8_192


def as_recommender(model: Any, dataset: Any) -> "RecBoleScores":
    """A general model that RecBole trained. `dataset` is `train_data.dataset`."""
    scores = RecBoleScores()
    scores.attach(training_log(dataset))
    scores.use(model, dataset)
    return scores


class RecBoleScores(FrameworkScores):
    """RecBole scores; the core hides seen items, breaks ties and takes the top k."""

    def use(self, network: Any, dataset: Any) -> None:
        self._network, self._fields = network, (dataset.uid_field, dataset.iid_field)
        self._user_ids, self._item_ids = (
            torch.tensor(dataset.token2id(field, list(id_text(ids))), device=network.device)
            for field, ids in zip(
                self._fields, (self.train.user_ids, self.train.item_ids), strict=True
            )
        )
        self._has_random_scores: bool | None = None
        if isinstance(network, CoreRecommender):
            # The PD family's vectors are in RecBole's tables, as are those of an old checkpoint.
            is_in_core = isinstance(network, FittedAtOnce) and network.core.is_fitted
            vars(self)["scores_as_core"] = is_in_core
            if network.core.is_fitted:
                self.use_core(network.core)

    @property
    def score_scale(self) -> str:
        scale = super().score_scale
        return "log" if scale == "positive" and not self.scores_as_core else scale

    @torch.no_grad()
    def framework_scores(self, users: Array, items: Array) -> Array:
        self._network.eval()
        if len(users) == 0 or len(items) == 0:
            return np.empty((len(users), len(items)), np.float32)
        if not self._scores_at_random():
            return self._block(self._user_ids[users], self._item_ids[items], self.options.seed)
        # RecBole's Random draws one list for a whole block. With a seed for each user, no score
        # depends on which other users or items were asked for.
        scores = [self._whole_row(row, derived_seed(self.options.seed, row)) for row in users]
        return np.stack(scores)[:, items]

    def _scores_at_random(self) -> bool:
        """Whether the seed changes a trained model's scores, as it does Random's and ADMMSLIM's."""
        if self._has_random_scores is None:
            first, second = (self._whole_row(0, seed) for seed in (0, 1))
            self._has_random_scores = not np.array_equal(first, second, equal_nan=True)
        return self._has_random_scores

    def _whole_row(self, user_code: int, seed: int) -> Array:
        return self._block(self._user_ids[user_code : user_code + 1], self._item_ids, seed)[0]

    def _block(self, user_ids: torch.Tensor, item_ids: torch.Tensor, seed: int) -> Array:
        network, fields = self._network, self._fields
        with torch_seed(seed, user_ids.device):
            try:
                scores = network.full_sort_predict(Interaction({fields[0]: user_ids}))
                scores = scores.reshape(len(user_ids), -1)
                scores = scores.index_select(1, item_ids.to(scores.device))
            except NotImplementedError:
                pairs = torch.split(torch.cartesian_prod(user_ids, item_ids), _PAIRS_AT_ONCE)
                batches = (Interaction(dict(zip(fields, batch.T, strict=True))) for batch in pairs)
                scores = torch.cat([network.predict(batch).reshape(-1) for batch in batches])
        return scores.reshape(len(user_ids), len(item_ids)).cpu().numpy()
