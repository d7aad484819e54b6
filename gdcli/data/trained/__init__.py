"""Read a new table in the way that a saved model's training table was read."""
