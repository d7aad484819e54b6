"""Ways to choose the direction of a step. `assembly.py` pairs each with its rate."""
