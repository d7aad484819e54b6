"""Tree to number."""
