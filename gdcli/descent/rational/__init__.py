"""`--fractions`: the same steps once more, in exact arithmetic."""
