"""Evidence in, level out. No other package chooses between error, warning and note."""
