"""Find what will break in a Python environment, without running any of it."""
