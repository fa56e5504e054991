"""Enough of the shell's language to tell which commands a start script runs. Nothing is executed."""
