"""Pictures of a saved model."""
