"""What a name stands for, and whether a line runs. Nothing here sees source text."""
