"""Boosting. Start with `adaboost.py`, or for numbers `gradient_boosting.py`."""
