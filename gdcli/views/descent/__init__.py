"""What a descent shows."""
