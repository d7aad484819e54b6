"""Gradient descent: the loop, the optimizers and the verdict."""
