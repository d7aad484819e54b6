"""`--explain`: each formula of a descent, and then the formula with the recorded numbers in it."""
