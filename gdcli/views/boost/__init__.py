"""What training shows."""
