"""Numba kernels. They see integer codes and arrays, never ids or options."""
