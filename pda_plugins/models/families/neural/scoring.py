"""The interest of a backbone that scores pairs, and has no vectors."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.engine.device import rank_on_device
from pda_plugins.engine.topk import Ranking, Request
from pda_plugins.models.parts.interest import Interest, zero_beyond
from pda_plugins.models.parts.link import Link

_PAIRS_AT_ONCE = 1 << 16


@dataclass
class PairScorer(Interest):
    """Scores `n_items` items by a network's `forward(users, items)`, trained on `shape` of them."""

    network: nn.Module
    device: torch.device
    shape: tuple[int, int]
    n_items: int

    @torch.no_grad()
    def __call__(self, users: Array, items: Array) -> Tensor:
        codes = (torch.tensor(c, dtype=torch.int64, device=self.device) for c in (users, items))
        batches = torch.split(torch.cartesian_prod(*codes), _PAIRS_AT_ONCE)
        scores = torch.cat([self.network(*batch.T).flatten() for batch in batches])
        return scores.float().view(len(users), len(items))

    def match(self, users: Array, items: Array | slice) -> Array:
        codes = np.arange(self.n_items)[items]
        return zero_beyond(lambda *pairs: self(*pairs).cpu().numpy(), users, codes, self.shape)

    def widened(self, log: Interactions) -> Self:
        return replace(self, n_items=log.n_items)

    def top(self, request: Request, link: Link) -> Ranking:
        knows_all = self.n_items == self.shape[1] and (request.users < self.shape[0]).all()
        if self.device.type == "cpu" or not knows_all:
            return super().top(request, link)
        return rank_on_device(request, self, link.weights, str(self.device))

    def state(self) -> dict[str, Any]:
        raise InputError(
            "A model file holds vectors and no code, and this backbone has no vectors(). "
            "Save `model.network` with torch."
        )
