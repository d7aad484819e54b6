"""Weak learners, and the searches that find the best one for a round."""
