"""Drawing samples on the device that trains."""

from typing import NamedTuple

import torch
from torch import Tensor

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions


class Samples(NamedTuple):
    users: Tensor
    positives: Tensor
    negatives: Tensor
    stages: Tensor  # of the positives


class DeviceSampler:
    """Draws a user, one of their items, and an item that they lack, each uniformly."""

    def __init__(self, train: Interactions, stages: Array, device: torch.device) -> None:
        self.device, self.n_items = device, train.n_items
        self._starts, self._items = map(self.tensor, train.by_user)
        self._lengths, self._stages = self._starts.diff(), self.tensor(stages)
        can_be_drawn = (self._lengths > 0) & (self._lengths < train.n_items)
        self._users = torch.nonzero(can_be_drawn).flatten()
        self.n_samples = len(train) if len(self._users) else 0
        self._pairs = self.tensor(train.pair_keys)
        # Less its place in the user's row, an item's code is the number of lacking items below it.
        firsts = self._starts[self.tensor(train.users)]
        self._gaps = self._pairs - (torch.arange(len(train), device=device) - firsts)

    def tensor(self, codes: Array) -> Tensor:
        return torch.from_numpy(codes.astype("int64")).to(self.device)

    def below(self, limits: Tensor) -> Tensor:
        """For each limit, a whole number from 0 up to but not including it."""
        return torch.randint(1 << 62, limits.shape, device=self.device) % limits

    def draw(self, size: int) -> Samples:
        users = self._users[torch.randint(len(self._users), (size,), device=self.device)]
        starts, lengths = self._starts[users], self._lengths[users]
        rows, place = starts + self.below(lengths), self.below(self.n_items - lengths)
        skipped = torch.searchsorted(self._gaps, users * self.n_items + place, right=True) - starts
        return Samples(users, self._items[rows], place + skipped, self._stages[rows])

    def has(self, users: Tensor, items: Tensor) -> Tensor:
        pairs = users * self.n_items + items
        return self._pairs[torch.searchsorted(self._pairs[:-1], pairs)] == pairs
