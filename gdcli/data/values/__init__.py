"""What cells mean: numbers, dates, text, or nothing."""
