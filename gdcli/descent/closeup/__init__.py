"""The objective around one point in high precision, and a descent that works there."""
