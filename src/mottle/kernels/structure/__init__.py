"""Kernels that measure label images. Each file is whole in itself, so Numba's own cache key serves for it."""
