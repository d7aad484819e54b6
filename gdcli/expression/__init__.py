"""Text to tree, and tree to value, derivative and text."""
