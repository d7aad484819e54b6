"""`--data`: from a table to the columns of a formula."""
