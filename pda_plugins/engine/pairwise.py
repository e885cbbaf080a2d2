"""The fused training step: scores, the pairwise loss, its gradient and row-wise Adagrad.

`models/families/neural/loss.py` defines the loss; the tests hold this kernel to its gradients.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit

from pda_plugins.data.arrays import Array
from pda_plugins.engine.compiling import kernel

f32 = np.float32
# Samples go through the step this many at a time, one from each part of the cell. They then
# belong to different users, so the processor can overlap them, and their exponentials vectorise.
_LANES = 16


@njit(inline="always", fastmath=True)
def _exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, as (Taylor series of x/64) ** 64. Unlike libm's, it vectorises."""
    t = max(x, f32(-30)) * f32(1 / 64)
    y = f32(1 / 24) + t * (f32(1 / 120) + t * (f32(1 / 720) + t * f32(1 / 5040)))
    y = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * y)))
    for _ in range(6):
        y *= y
    return y


@cache
def step_kernel(factors: int) -> Callable[..., float]:
    """The step for this many factors. As a constant, their number lets LLVM unroll every loop."""

    @kernel(nogil=True, fastmath=True, error_model="numpy")
    def step(
        samples: Array,
        users: Array,
        user_squares: Array,
        items: Array,
        item_squares: Array,
        deconfound: bool,
        learning_rate: np.float32,
        l2: np.float32,
    ) -> float:
        """Train on the samples in place, and return their summed loss without the L2 term."""
        positive = np.zeros(_LANES, f32)
        negative = np.zeros(_LANES, f32)
        positive_weight = np.zeros(_LANES, f32)
        negative_weight = np.zeros(_LANES, f32)
        chance = np.zeros(_LANES, f32)
        gradient = np.zeros((3, factors), f32)
        loss = 0.0
        stride = (len(samples) + _LANES - 1) // _LANES
        for offset in range(stride):
            lanes = (len(samples) - offset + stride - 1) // stride
            for lane in range(lanes):
                sample = samples[np.uint64(offset + lane * stride)]
                u, i, j = sample.user, sample.positive, sample.negative
                dot_i = dot_j = f32(0)
                for f in range(factors):
                    dot_i += users[u, f] * items[i, f]
                    dot_j += users[u, f] * items[j, f]
                positive[lane], negative[lane] = dot_i, dot_j
                positive_weight[lane] = sample.positive_weight
                negative_weight[lane] = sample.negative_weight

            # Each dot product is replaced by the derivative of the loss with respect to it.
            for lane in range(_LANES):
                dot_i, dot_j = positive[lane], negative[lane]
                slope_i = positive_weight[lane] * _exp_of_negative(min(dot_i, f32(0)))
                slope_j = negative_weight[lane] * _exp_of_negative(min(dot_j, f32(0)))
                margin = slope_i * max(dot_i + f32(1), f32(1))
                margin -= slope_j * max(dot_j + f32(1), f32(1))
                if not deconfound:
                    slope_i, slope_j, margin = f32(1), f32(1), dot_i - dot_j
                odds = _exp_of_negative(-abs(margin))
                likelier = f32(1) / (f32(1) + odds)
                chance[lane] = likelier if margin > 0 else odds * likelier
                error = odds * likelier if margin > 0 else likelier
                positive[lane], negative[lane] = -error * slope_i, error * slope_j

            likelihood = 1.0
            for lane in range(lanes):
                likelihood *= chance[lane]
                sample = samples[np.uint64(offset + lane * stride)]
                u, i, j = sample.user, sample.positive, sample.negative
                d_i, d_j = positive[lane], negative[lane]
                square_u = square_i = square_j = f32(0)
                for f in range(factors):
                    g_u = d_i * items[i, f] + d_j * items[j, f] + l2 * users[u, f]
                    g_i = d_i * users[u, f] + l2 * items[i, f]
                    g_j = d_j * users[u, f] + l2 * items[j, f]
                    gradient[0, f], gradient[1, f], gradient[2, f] = g_u, g_i, g_j
                    square_u += g_u * g_u
                    square_i += g_i * g_i
                    square_j += g_j * g_j
                user_squares[u] += square_u * f32(1 / factors)
                item_squares[i] += square_i * f32(1 / factors)
                item_squares[j] += square_j * f32(1 / factors)
                rate_u = learning_rate / np.sqrt(user_squares[u])
                rate_i = learning_rate / np.sqrt(item_squares[i])
                rate_j = learning_rate / np.sqrt(item_squares[j])
                for f in range(factors):
                    users[u, f] -= rate_u * gradient[0, f]
                for f in range(factors):
                    items[i, f] -= rate_i * gradient[1, f]
                for f in range(factors):
                    items[j, f] -= rate_j * gradient[2, f]
            loss -= np.log(likelihood)
        return loss

    return step
