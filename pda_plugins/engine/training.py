"""One epoch of pairwise training, with the same result on any number of threads."""

from typing import NamedTuple, Self

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.pairwise import step_kernel
from pda_plugins.engine.sampling import Sampler
from pda_plugins.engine.threads import workers

_CACHE_LINE = 64
# A small start and damped first steps did best on the validation rows of three real logs.
_INITIAL_SPREAD = 0.01
_INITIAL_SQUARES = 1.0


class Embedding(NamedTuple):
    """Vectors, and Adagrad's running sum of each one's mean squared gradient."""

    vectors: Array
    squares: Array

    @classmethod
    def initial(cls, rng: np.random.Generator, n_rows: int, factors: int) -> Self:
        vectors = rng.standard_normal((n_rows, factors), np.float32) * np.float32(_INITIAL_SPREAD)
        return cls(vectors, np.full(n_rows, _INITIAL_SQUARES, np.float32))

    def gather(self, rows: Array) -> "Embedding":
        """A copy of these rows that starts on a cache line, so that no vector load splits one."""
        size = len(rows) * self.vectors.shape[1]
        memory = np.empty(size + _CACHE_LINE, np.float32)
        start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
        vectors = memory[start : start + size].reshape(len(rows), self.vectors.shape[1])
        # "clip" only spares NumPy a buffer: the rows are in range.
        return Embedding(self.vectors.take(rows, 0, vectors, mode="clip"), self.squares[rows])

    def scatter(self, rows: Array, source: "Embedding") -> None:
        self.vectors[rows], self.squares[rows] = source


def train_epoch(
    sampler: Sampler,
    users: Embedding,
    items: Embedding,
    rng: np.random.Generator,
    *,
    deconfound: bool,
    learning_rate: float,
    l2: float,
    threads: int | None,
) -> float:
    """Update both embeddings in place, and return the mean loss without the L2 term.

    Each round trains a diagonal of the sampler's cells at once: they share no user and no item.
    Rows are gathered into the order of the deal, so that a block is one stretch of memory, which
    fits a core's cache and which no other core writes to.
    """
    step = step_kernel(users.vectors.shape[1])
    settings = (deconfound, np.float32(learning_rate), np.float32(l2))
    item_order = rng.permutation(sampler.n_items)
    dealt_items = items.gather(item_order)
    loss, n_samples = 0.0, 0
    with workers(threads) as run:
        for sweep in sampler.draw(rng, item_order, run):
            dealt_users = users.gather(sweep.users)
            state = (*dealt_users, *dealt_items, *settings)
            for shift in range(sampler.n_blocks):
                diagonal = [row[(n + shift) % len(row)] for n, row in enumerate(sweep.cells)]
                loss += sum(run(step, [(cell, *state) for cell in diagonal]))
                n_samples += sum(map(len, diagonal))
            users.scatter(sweep.users, dealt_users)
    items.scatter(item_order, dealt_items)
    return loss / max(n_samples, 1)
