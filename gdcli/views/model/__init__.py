"""What a saved model and its predictions show."""
