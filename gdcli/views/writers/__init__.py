"""A report in each format beyond plain text."""
