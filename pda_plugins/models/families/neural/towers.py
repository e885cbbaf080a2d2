"""Training DMF's two towers in torch."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.families.dmf import FLOOR, DMFOptions
from pda_plugins.models.families.neural.threads import torch_threads
from pda_plugins.models.parts.interest import Vectors

_INITIAL_SPREAD = 0.01
_REDRAWS = 10


class Tower(nn.Module):
    """Maps rows of a sparse matrix to unit vectors, through two layers with ReLU."""

    def __init__(self, rows: csr_array, options: DMFOptions, rng: np.random.Generator) -> None:
        super().__init__()
        self.rows = rows

        def initial(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.from_numpy(rng.normal(0, _INITIAL_SPREAD, shape)).float())

        self.first = initial(rows.shape[1], options.hidden)
        self.final = initial(options.hidden, options.factors)
        self.bias = nn.Parameter(torch.zeros(options.factors))

    def forward(self, codes: Array) -> Tensor:
        distinct, positions = np.unique(codes, return_inverse=True)
        rows = self.rows[distinct]
        columns, starts = (torch.from_numpy(a).long() for a in (rows.indices, rows.indptr[:-1]))
        ratings = torch.from_numpy(rows.data)
        hidden = functional.embedding_bag(
            columns, self.first, starts, mode="sum", per_sample_weights=ratings
        )
        vectors = functional.normalize((hidden.relu() @ self.final + self.bias).relu())
        return vectors.index_select(0, torch.from_numpy(positions))


def cross_entropy(users: Tensor, items: Tensor, targets: Tensor) -> Tensor:
    """Of the unit vectors' floored cosine, against ratings scaled to 0..1."""
    cosines = (users * items).sum(dim=1).clamp(FLOOR, 1 - FLOOR)
    return functional.binary_cross_entropy(cosines, targets)


class TowerTraining:
    def __init__(self, train: Interactions, options: DMFOptions) -> None:
        ratings = np.ones(len(train)) if train.ratings is None else train.ratings
        if ratings.min() < 0 or ratings.max() == 0:
            raise InputError(
                f"DMF needs ratings from 0 up, and some above 0; found {ratings.min():g}."
            )
        self._train, self._options = train, options
        self._targets = (ratings / ratings.max()).astype(np.float32)
        self._pairs = train.pair_keys
        shape = (train.n_users, train.n_items)
        matrix = csr_array((self._targets, train.items, train.by_user.starts), shape)
        self._rng = np.random.default_rng(options.seed)
        self._towers = [Tower(rows, options, self._rng) for rows in (matrix, matrix.T.tocsr())]
        weights = [weight for tower in self._towers for weight in tower.parameters()]
        self._optimizer = torch.optim.Adam(weights, options.learning_rate, fused=True)

    def run_epoch(self, epoch: int) -> float:
        train, options = self._train, self._options
        size = options.batch_size or max(len(train) // 100, 256)
        losses = []
        with torch_threads(options.threads):
            for rows in np.array_split(self._rng.permutation(len(train)), -(-len(train) // size)):
                users, items = self.draw_zeros(train.users[rows].repeat(options.negatives))
                targets = np.append(self._targets[rows], np.zeros(len(users), np.float32))
                loss = cross_entropy(
                    self._towers[0](np.append(train.users[rows], users)),
                    self._towers[1](np.append(train.items[rows], items)),
                    torch.from_numpy(targets),
                )
                self._optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                self._optimizer.step()
                losses.append(loss.item())
        return float(np.mean(losses))

    def draw_zeros(self, users: Array) -> tuple[Array, Array]:
        """An unrated item for each user. One who has rated nearly everything may get none."""
        items, pending = np.empty_like(users), np.arange(len(users))
        for _ in range(_REDRAWS):
            items[pending] = self._rng.integers(self._train.n_items, size=len(pending))
            pairs = users[pending].astype(np.int64) * self._train.n_items + items[pending]
            pending = pending[
                self._pairs.take(self._pairs.searchsorted(pairs), mode="clip") == pairs
            ]
        return np.delete(users, pending), np.delete(items, pending)

    @torch.no_grad()
    def learned(self) -> Vectors:
        with torch_threads(self._options.threads):
            users, items = (tower(np.arange(tower.rows.shape[0])).numpy() for tower in self._towers)
        return Vectors(users, items)
