"""What is descended: the function, its data and its start."""
