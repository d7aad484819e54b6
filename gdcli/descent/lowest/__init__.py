"""The lowest point: whether a minimum is the global one, and the search for it."""
