"""Find where a fit should start, and use the fitted equation on new rows."""
