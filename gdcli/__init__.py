"""Gradient descent and AdaBoost from the shell, with every step shown."""

__version__ = "0.1.0"
