"""Factorising what users chose beyond what each stage's popularity made likely."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.engine.threads import one_blas_thread, workers

_POWER_STEPS = 4
_BLOCK_ROWS = 1 << 18


def principal_components(
    rows: Rows,
    weights: Array,
    stages: Array,
    shares: Array,
    item_scales: Array,
    factors: int,
    seed: int,
    threads: int | None,
) -> tuple[Array, Array, Array]:
    """The users' coordinates, eigenvalues and item directions of the residual matrix.

    Entry `n` of `rows.items` adds `weights[n] * (its item - shares[stages[n]])` to its user's row,
    and the columns are then scaled. That matrix is dense, but it is a sparse one minus one of low
    rank, so subspace iteration never has to make it.
    """
    n_users, n_items = len(rows.lengths), shares.shape[1]
    weights, shares = weights.astype(np.float32), (shares * item_scales).astype(np.float32)
    scaled = weights * item_scales.astype(np.float32)[rows.items]
    chosen = csr_array((scaled, rows.items, rows.starts), (n_users, n_items))
    visits = csr_array((weights, stages, rows.starts), (n_users, len(shares)), copy=True)
    visits.sum_duplicates()
    # From the data alone, so that sums are taken in one order on any number of threads.
    n_blocks = int(np.clip(len(weights) // _BLOCK_ROWS, 1, 16))
    edges = np.linspace(0, n_users, n_blocks + 1).astype(int)
    blocks = [(chosen[a:b], visits[a:b]) for a, b in pairwise(edges)]

    def project(chosen: csr_array, visits: csr_array) -> Array:
        return chosen @ directions - visits @ (shares @ directions)

    def project_back(chosen: csr_array, visits: csr_array) -> Array:
        users = project(chosen, visits)
        return chosen.T @ users - shares.T @ (visits.T @ users)

    width = factors + factors // 4 + 8
    directions = np.random.default_rng(seed).standard_normal((n_items, width), np.float32)
    with one_blas_thread(), workers(threads) as run:
        for _ in range(_POWER_STEPS):
            directions = np.ascontiguousarray(np.linalg.qr(sum(run(project_back, blocks)))[0])
        users = np.concatenate(run(project, blocks))
        values, turn = np.linalg.eigh(users.T @ users)
        turn = turn[:, ::-1][:, :factors]
        return users @ turn, np.maximum(values[::-1][:factors], 0), directions @ turn
