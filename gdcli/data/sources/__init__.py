"""Where tables come from. Each source gives batches of cells."""
