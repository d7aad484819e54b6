"""Pictures of a descent."""
