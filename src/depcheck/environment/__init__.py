"""The interpreter, the search path, the distributions, and who owns which file."""
