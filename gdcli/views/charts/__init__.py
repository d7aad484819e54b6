"""A picture as plain data, and its drawing in a file or a terminal."""
