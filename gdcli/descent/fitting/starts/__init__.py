"""The search for a start. `search.py` is the outline."""
