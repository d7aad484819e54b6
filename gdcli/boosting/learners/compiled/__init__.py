"""Inner loops that Numba compiles, for large tables."""
