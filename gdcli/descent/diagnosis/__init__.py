"""Where a run ended, why, and what to try next."""
