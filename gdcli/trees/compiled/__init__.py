"""The compiled twins of the NumPy searches. Importing any of them imports Numba."""
