"""AdaBoost: the loop, the stump searches, the model and its evaluation."""
