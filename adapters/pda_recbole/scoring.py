"""A fitted RecBole model as one of our recommenders."""

from typing import Any

import torch
from recbole.data.interaction import Interaction

from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import id_text
from pda_plugins.models.framework import FrameworkScores
from pda_recbole.dataset import training_log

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

    @torch.no_grad()
    def score(self, users: Any, items: Any = None) -> Array:
        network, fields = self._network.eval(), self._fields
        rows, columns = self.block_codes(users, items)
        user_ids, item_ids = self._user_ids[rows], self._item_ids[columns]
        try:
            scores = network.full_sort_predict(Interaction({fields[0]: user_ids}))
            scores = scores.reshape(len(user_ids), -1)
            scores = scores.index_select(1, item_ids.to(scores.device))
        except NotImplementedError:
            pairs = torch.split(torch.cartesian_prod(user_ids, item_ids), _PAIRS_AT_ONCE)
            batches = (Interaction(dict(zip(fields, batch.T, strict=True))) for batch in pairs)
            scores = torch.cat([network.predict(batch).reshape(-1) for batch in batches])
        return scores.reshape(len(user_ids), len(item_ids)).cpu().numpy()
