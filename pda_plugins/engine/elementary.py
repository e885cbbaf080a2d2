"""exp and log in single precision. Unlike the C library's, a loop over these is vectorised."""

import numpy as np
from numba import njit

f32, i32 = np.float32, np.int32
_LOG_2 = f32(np.log(2))
_FRACTION_BITS, _EXPONENT_OF_1 = i32(23), i32(127)
_ROOT_OF_HALF = f32(np.sqrt(0.5)).view(i32)


@njit(inline="always", fastmath=True)
def quick_exp(x: np.float32) -> np.float32:
    """For x <= 0, to 4e-6 of itself: a power of two, times the series of what is left."""
    power = max(x * (f32(1) / _LOG_2), f32(-100))
    whole = np.floor(power + f32(0.5))
    rest = (power - whole) * _LOG_2
    series = f32(1 / 6) + rest * (f32(1 / 24) + rest * f32(1 / 120))
    series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * series))
    return f32(series * i32((i32(whole) + _EXPONENT_OF_1) << _FRACTION_BITS).view(f32))


@njit(inline="always", fastmath=True, error_model="numpy")
def quick_log(x: np.float32) -> np.float32:
    """For x >= 1, to 1e-6: that of a power of two, plus the series of 2 atanh for what is left."""
    bits = f32(x).view(i32)
    whole = i32(i32(bits - _ROOT_OF_HALF) >> _FRACTION_BITS)
    rest = i32(bits - i32(whole << _FRACTION_BITS)).view(f32)
    ratio = (rest - f32(1)) / (rest + f32(1))
    square = ratio * ratio
    series = f32(2) + square * (f32(2 / 3) + square * (f32(2 / 5) + square * f32(2 / 7)))
    return f32(f32(whole) * _LOG_2 + ratio * series)
