"""Growing trees, for classes and for numbers."""
