"""What our RecBole models share: the core's vectors, laid out by RecBole's ids."""

from typing import Any, ClassVar

import torch
from recbole.model.abstract_recommender import GeneralRecommender
from torch import Tensor, nn

from pda_plugins import Recommender
from pda_plugins.data.arrays import Array
from pda_recbole.config import build_core, model_has_stages
from pda_recbole.dataset import no_times, training_log

NEVER_TRAINED = -1e30  # the score of an item that only validation or test rows have


class CoreRecommender(GeneralRecommender):
    """A score is `link(match) + item_offsets`. Subclasses fill the embeddings and the offsets."""

    pda_core_class: ClassVar[type[Recommender]]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        log = training_log(dataset)
        if log.timestamps is None and model_has_stages(config):
            raise no_times(dataset, config["model"], "PDG is the variant that needs none.")
        self.core = build_core(self.pda_core_class, config, config["model"])
        self.core.attach(log)
        # The core numbers only the users and items that training has.
        self._users = torch.tensor(dataset.token2id(self.USER_ID, list(log.user_ids)))
        self._items = torch.tensor(dataset.token2id(self.ITEM_ID, list(log.item_ids)))
        self.user_embedding, self.item_embedding = (
            nn.Embedding.from_pretrained(torch.zeros(rows, self.core.options.factors), freeze=False)  # type: ignore[no-untyped-call]
            for rows in (self.n_users, self.n_items)
        )

    def by_item(self, values: Array, fill: float) -> Tensor:
        spread = torch.full((*values.shape[:-1], self.n_items), float(fill))
        spread[..., self._items] = torch.from_numpy(values).float()
        return spread

    @torch.no_grad()
    def set_vectors(self, users: Array, items: Array) -> None:
        for table, rows, vectors in (
            (self.user_embedding, self._users, users),
            (self.item_embedding, self._items, items),
        ):
            table.weight.data = table.weight.new_zeros(len(table.weight), vectors.shape[1])
            table.weight[rows] = torch.from_numpy(vectors).to(table.weight)

    def link(self, match: Tensor) -> Tensor:
        return match

    def match_pairs(self, users: Tensor, items: Tensor) -> Tensor:
        return (self.user_embedding(users) * self.item_embedding(items)).sum(-1)

    def match_all(self, users: Tensor) -> Tensor:
        return self.user_embedding(users) @ self.item_embedding.weight.T

    def predict(self, interaction: Any) -> Tensor:
        users, items = interaction[self.USER_ID], interaction[self.ITEM_ID]
        return self.link(self.match_pairs(users, items)) + self.item_offsets[items]

    def full_sort_predict(self, interaction: Any) -> Tensor:
        scores = self.link(self.match_all(interaction[self.USER_ID]))
        return scores.add_(self.item_offsets).view(-1)
