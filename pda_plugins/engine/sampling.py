"""Drawing an epoch's samples, laid out so that threads never share a user or an item.

Each epoch deals the users and the items into equally many blocks. A sample's negative comes from
the block of its positive, so the sample falls into one cell: a user block and an item block. The
deal is uniformly random, which makes the negative uniform over all items that the user lacks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.engine.compiling import kernel
from pda_plugins.engine.hashing import STEP, below
from pda_plugins.engine.threads import Starmap

SAMPLE = np.dtype(
    [
        ("user", np.uint32),
        ("positive", np.uint32),
        ("negative", np.uint32),
        ("positive_weight", np.float32),
        ("negative_weight", np.float32),
    ]
)
_MAX_BLOCKS = 16
_MIN_BLOCK_ITEMS = 128
_MIN_CELL_SAMPLES = 8_192  # smaller cells cost more to hand to a thread than to train
_SWEEP_SAMPLES = 1 << 23  # bounds the memory that samples take, whatever the size of the log


class Sweep(NamedTuple):
    """The samples of some users. `cells[a][b]` holds those of user block `a` and item block `b`.

    A sample names positions in `users` and in the epoch's order of items.
    """

    users: Array
    cells: list[list[Array]]


@dataclass
class Sampler:
    """Draws a user, one of their items, and an item that they lack, each uniformly.

    `stages` gives the stage of each entry of `rows.items`, and `weights[stage, item]` the weight
    that an item takes in a sample whose positive lies in that stage.
    """

    rows: Rows
    stages: Array
    weights: Array

    def __post_init__(self) -> None:
        self.n_items: int = self.weights.shape[1]
        lengths = self.rows.lengths
        self._users = np.flatnonzero((lengths > 0) & (lengths < self.n_items))
        # From the data alone, never from the number of threads, so that one seed gives one model.
        room = min(self.n_items / _MIN_BLOCK_ITEMS, (len(self.stages) / _MIN_CELL_SAMPLES) ** 0.5)
        self.n_blocks = 1 << int(np.log2(np.clip(room, 1, _MAX_BLOCKS)))

    def draw(self, rng: np.random.Generator, item_order: Array, run: Starmap) -> Iterator[Sweep]:
        """As many samples as there are rows. Item block `b` is the `b`th part of `item_order`."""
        if not len(self._users):
            return
        n_samples = len(self.stages)
        users = rng.permutation(self._users)
        quotas = np.full(len(users), n_samples // len(users))
        quotas[rng.choice(len(users), n_samples % len(users), replace=False)] += 1
        edges = np.linspace(0, self.n_items, self.n_blocks + 1).astype(np.uint64)
        places = np.empty(self.n_items, np.uint32)
        places[item_order] = np.arange(self.n_items)
        blocks = np.repeat(np.arange(self.n_blocks, dtype=np.uint8), np.diff(edges).astype(int))
        deal = (places, blocks, edges, self.weights.take(item_order, axis=1))

        def draw_block(*job: Array) -> list[Array]:
            samples, starts, ends = _draw(*job, *self.rows, self.stages, *deal)
            return [samples[start:end] for start, end in zip(starts, ends, strict=True)]

        for part in np.array_split(np.arange(len(users)), -(-n_samples // _SWEEP_SAMPLES)):
            seeds = rng.integers(1 << 63, size=self.n_blocks, dtype=np.uint64)
            positions = np.array_split(np.arange(len(part)), self.n_blocks)
            jobs = [
                (users[part[block]], quotas[part[block]], block, seed)
                for block, seed in zip(positions, seeds, strict=True)
            ]
            yield Sweep(users[part], run(draw_block, jobs))


@kernel(nogil=True)
def _draw(
    users: Array,
    quotas: Array,
    positions: Array,
    counter: np.uint64,
    starts: Array,
    items: Array,
    stages: Array,
    places: Array,
    blocks: Array,
    edges: Array,
    weights: Array,
) -> tuple[Array, Array, Array]:
    """One user block's samples, sorted by item block, with each cell's start and end."""
    n_blocks = len(edges) - 1
    positives = np.empty(quotas.sum(), np.uint32)
    positive_stages = np.empty(len(positives), np.uint16)
    sizes = np.zeros(n_blocks, np.uint64)
    drawn = np.uint64(0)
    for n, user in enumerate(users):
        first, length = np.uint64(starts[user]), np.uint64(starts[user + 1] - starts[user])
        for _ in range(quotas[n]):
            counter += STEP
            row = first + below(counter, length)
            positive = places[np.uint32(items[row])]
            positives[drawn], positive_stages[drawn] = positive, stages[row]
            sizes[blocks[positive]] += np.uint64(1)
            drawn += np.uint64(1)

    cell_starts = np.cumsum(sizes) - sizes
    cell_ends = cell_starts.copy()
    samples = np.empty(len(positives), SAMPLE)
    owner = np.full(len(places), -1, np.int32)
    lacking = np.ones(n_blocks, np.int64)
    drawn = np.uint64(0)
    for n, user in enumerate(users):
        owned = items[starts[user] : starts[user + 1]]
        for item in owned:
            owner[places[np.uint32(item)]] = n
        lacking[:] = 1
        if len(owned) >= len(places) // n_blocks - 1:  # enough to own a whole block
            for block in range(n_blocks):
                lacking[block] = edges[block + 1] - edges[block]
            for item in owned:
                lacking[blocks[places[item]]] -= 1
        for _ in range(quotas[n]):
            positive, stage = positives[drawn], positive_stages[drawn]
            drawn += np.uint64(1)
            block = blocks[positive]
            if lacking[block] == 0:
                continue
            while True:
                counter += STEP
                negative = edges[block] + below(counter, edges[block + 1] - edges[block])
                if owner[negative] != n:
                    break
            sample = samples[cell_ends[block]]
            cell_ends[block] += np.uint64(1)
            sample.user, sample.positive, sample.negative = positions[n], positive, negative
            sample.positive_weight = weights[stage, positive]
            sample.negative_weight = weights[stage, negative]
    return samples, cell_starts, cell_ends
