"""What our RecBole models share: a core model, and RecBole's ids for its users and items."""

from typing import Any, ClassVar

import torch
from recbole.model.abstract_recommender import GeneralRecommender
from torch import Tensor, nn

from pda_plugins.adapter import Array, Recommender, id_text
from pda_recbole.building import build_core
from pda_recbole.dataset import training_log
from pda_recbole.task import check_time_unit

NO_SCORE = -1e30  # as for an item that only validation or test rows have


class CoreRecommender(GeneralRecommender):
    """`core` is the core's model, and `log` has its training rows."""

    pda_core_class: ClassVar[type[Recommender]]
    pda_reads_ratings: ClassVar[bool] = False

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.log = log = training_log(dataset, with_ratings=self.pda_reads_ratings)
        self.core = build_core(config, config["model"], **self.replaced_keys(config))
        check_time_unit(config)
        # The core numbers only the users and items that training has.
        self._users = torch.tensor(dataset.token2id(self.USER_ID, list(id_text(log.user_ids))))
        self._items = torch.tensor(dataset.token2id(self.ITEM_ID, list(id_text(log.item_ids))))

    def replaced_keys(self, config: Any) -> dict[str, Any]:
        """Values that the core is to get in place of the config's."""
        return {}

    def by_item(self, values: Array, fill: float) -> Tensor:
        spread = torch.full((*values.shape[:-1], self.n_items), float(fill))
        spread[..., self._items] = torch.from_numpy(values).float()
        return spread

    def add_embeddings(self) -> None:
        """For a model that has vectors: tables of them, laid out by RecBole's ids."""
        self.user_embedding, self.item_embedding = (
            nn.Embedding.from_pretrained(torch.zeros(rows, self.core.options.factors), freeze=False)  # type: ignore[no-untyped-call]
            for rows in (self.n_users, self.n_items)
        )

    @torch.no_grad()
    def set_vectors(self, users: Array, items: Array) -> None:
        for table, rows, vectors in (
            (self.user_embedding, self._users, users),
            (self.item_embedding, self._items, items),
        ):
            table.weight.data = table.weight.new_zeros(len(table.weight), vectors.shape[1])
            table.weight[rows] = torch.from_numpy(vectors).to(table.weight)

    def match_pairs(self, users: Tensor, items: Tensor) -> Tensor:
        return (self.user_embedding(users) * self.item_embedding(items)).sum(-1)

    def match_all(self, users: Tensor) -> Tensor:
        return self.user_embedding(users) @ self.item_embedding.weight.T
