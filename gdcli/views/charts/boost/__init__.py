"""Pictures of boosting, and of a model."""
