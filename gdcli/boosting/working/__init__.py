"""The figures behind a round, recorded for a reader who wants to check them."""
