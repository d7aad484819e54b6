"""Ways to choose how far to step: a constant, a schedule, or a search along the line."""
