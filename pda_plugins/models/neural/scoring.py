"""Blocks of matching scores, users x items, on a device."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pda_plugins.data.arrays import Array

Match = Callable[[Array, Array], Tensor]
_PAIRS_AT_ONCE = 1 << 16


def products(user_vectors: Array, item_vectors: Array, device: str) -> Match:
    table = torch.tensor(item_vectors, device=device)

    def match(users: Array, items: Array) -> Tensor:
        columns = table[torch.tensor(items, dtype=torch.int64, device=device)]
        return torch.tensor(user_vectors[users], device=device) @ columns.T

    return match


@dataclass
class PairScorer:
    """Scores by a network's `forward(users, items)`."""

    network: nn.Module
    device: torch.device

    @torch.no_grad()
    def __call__(self, users: Array, items: Array) -> Tensor:
        codes = (torch.tensor(c, dtype=torch.int64, device=self.device) for c in (users, items))
        batches = torch.split(torch.cartesian_prod(*codes), _PAIRS_AT_ONCE)
        scores = torch.cat([self.network(*batch.T).flatten() for batch in batches])
        return scores.float().view(len(users), len(items))
