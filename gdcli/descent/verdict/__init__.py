"""How a run ended, and the evidence for it."""
