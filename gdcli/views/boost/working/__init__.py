"""`--explain`: each formula, then the formula with the recorded numbers in it."""
