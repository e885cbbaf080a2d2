"""Factorising what users chose beyond what each stage's popularity made likely."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.engine.threads import one_blas_thread, workers

_POWER_STEPS = 4
_PART_ENTRIES, _CHUNK_ROWS = 1 << 17, 1 << 14
_ROUNDING = 1e-10  # of the largest eigenvalue; what lies below is rounding alone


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
    weights, item_scales = weights.astype(np.float32), item_scales.astype(np.float32)
    shares = np.multiply(shares, item_scales, dtype=np.float32)
    scaled = weights * item_scales[rows.items]
    chosen = csr_array((scaled, rows.items, rows.starts), (n_users, n_items))
    visits = csr_array((weights, stages, rows.starts), (n_users, len(shares)), copy=True)
    visits.sum_duplicates()
    by_user, by_item = _in_parts(chosen), _in_parts(chosen.T.tocsr())

    def times(
        parts: list[tuple[slice, csr_array]], vectors: Array, less: Array, of: Array
    ) -> Array:
        """The sparse matrix times the vectors, less a product of low rank."""
        result = np.empty((parts[-1][0].stop, vectors.shape[1]), np.float32)
        run(lambda at, part: np.subtract(part @ vectors, less[at] @ of, out=result[at]), parts)
        return result

    width = factors + factors // 4 + 8
    directions = np.random.default_rng(seed).standard_normal((n_items, width), np.float32)
    with one_blas_thread(), workers(threads) as run:
        for _ in range(_POWER_STEPS):
            users = _orthonormal(times(by_user, directions, visits, shares @ directions))
            del directions  # with millions of items, they are most of the memory
            directions = _orthonormal(times(by_item, users, shares.T, visits.T @ users))
        users = times(by_user, directions, visits, shares @ directions)
        values, turn = _eigen(users)
        turn = turn[:, :factors].astype(np.float32)
        return users @ turn, values[:factors].astype(np.float32), directions @ turn


def _in_parts(matrix: csr_array) -> list[tuple[slice, csr_array]]:
    n_rows = matrix.shape[0]
    edges = np.linspace(0, n_rows, min(matrix.nnz // _PART_ENTRIES + 1, 64) + 1).astype(int)
    return [(slice(a, b), matrix[a:b]) for a, b in pairwise(edges)]


def _chunks(vectors: Array) -> list[Array]:
    return np.array_split(vectors, len(vectors) // _CHUNK_ROWS + 1)


def _eigen(vectors: Array) -> tuple[Array, Array]:
    """Of `vectors.T @ vectors`, in double precision and with the largest value first."""
    doubles = (chunk.astype(float) for chunk in _chunks(vectors))
    values, turn = np.linalg.eigh(sum(chunk.T @ chunk for chunk in doubles))
    return np.maximum(values[::-1], 0), turn[:, ::-1]


def _orthonormal(vectors: Array) -> Array:
    """A basis of the columns, in their place. QR would need two copies in double precision."""
    values, turn = _eigen(vectors)
    is_real = values > _ROUNDING * values[0]
    turn = (turn * is_real / np.sqrt(np.where(is_real, values, 1))).astype(np.float32)
    for chunk in _chunks(vectors):
        chunk[:] = chunk @ turn
    return vectors
