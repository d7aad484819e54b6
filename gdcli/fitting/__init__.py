"""An equation fitted to a table."""
