"""A small abstract interpreter, for conditions, tables and helpers. It runs on text, and executes nothing."""
