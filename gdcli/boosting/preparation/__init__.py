"""From a table file to labelled rows."""
