"""A trained model: its file, its scorecard and its predictions."""
