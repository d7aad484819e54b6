"""What training, a model and its predictions show."""
