"""A saved model or fit, applied to a new table."""
