"""Maths for a reader: tidy derivatives, and exact facts about polynomials."""
