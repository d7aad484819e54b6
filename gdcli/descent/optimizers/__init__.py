"""Ways to choose a step."""
