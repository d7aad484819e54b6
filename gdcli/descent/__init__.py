"""Gradient descent. Start with `gradient_descent.py`, which is the article's loop.

`experiment` makes a `run` for each choice of the `options`. A run puts its optimizer together in
`methods`, from one of the `directions` and one of the `rates`, and hands it to that loop. Then
`verdict` says where it ended.
"""
