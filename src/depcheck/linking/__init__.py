"""Modules found as CPython finds them, the names that they provide, and what the roots reach."""
