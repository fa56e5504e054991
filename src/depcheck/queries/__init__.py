"""Remember each result with the inputs that it depends on, in memory and on disk. Nothing here knows about Python."""
