"""Flat arrays, and the tools that compile loops over them with Numba."""
