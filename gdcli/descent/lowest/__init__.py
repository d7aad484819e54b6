"""Proofs of a function's least value in a region: exact for a polynomial, and else by boxes."""
