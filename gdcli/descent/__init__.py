"""Gradient descent. Start with `gradient_descent.py`."""
