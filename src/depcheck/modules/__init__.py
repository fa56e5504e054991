"""Find a module's file by its name, as CPython's path finder does."""
