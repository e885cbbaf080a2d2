"""RecBole's general models that are wrong as they stand, as a comparison runs them."""

from typing import Any

import torch
from recbole.model import general_recommender as stock

from pda_plugins.adapter import InputError


class Pop(stock.Pop):
    """RecBole's counts the batches that hold an item, even as a negative. This counts its users."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        counts = torch.bincount(dataset.inter_feat[self.ITEM_ID], minlength=self.n_items)
        self.item_cnt = counts[:, None].to(self.device)
        self.max_cnt = self.item_cnt.max()

    def calculate_loss(self, interaction: Any) -> torch.Tensor:
        return torch.zeros(1, requires_grad=True)


class DGCF(stock.DGCF):
    """On a small log, RecBole's draws more users or items than there are."""

    cor_batch_size: int

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.cor_batch_size = min(self.cor_batch_size, self.n_users, self.n_items)


class LINE(stock.LINE):
    """RecBole's searches without end for a user who lacks an item that all users have."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        if max(map(len, self.used_ids)) == self.n_users - 1:  # which counts the padding
            raise InputError(
                "recbole:LINE cannot learn from a log in which all users share an item."
            )


CORRECTED = {model.__name__: model for model in (Pop, DGCF, LINE)}
