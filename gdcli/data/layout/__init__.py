"""Which rows are the header, which are data, and which are neither."""
