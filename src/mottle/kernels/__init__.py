"""Compiled loops. Arrays and scalars go in and come out; nothing else in mottle imports Numba."""
