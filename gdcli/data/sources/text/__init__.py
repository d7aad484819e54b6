"""Delimited text: cut into chunks, then split into cells."""
