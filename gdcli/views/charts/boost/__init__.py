"""Pictures of boosting."""
