"""Where a table may be split: its columns in sorted order, and cut into bins."""
