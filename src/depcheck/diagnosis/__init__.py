"""`depcheck why`: from a crash log to its cause and its cure."""
