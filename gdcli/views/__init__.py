"""Records in, text or pictures out."""
