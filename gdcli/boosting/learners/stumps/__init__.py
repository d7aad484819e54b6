"""The search for the stump of least weighted error."""
