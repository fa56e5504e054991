"""Measurements of depcheck on real packages. Run each from the checkout, as `python -m benchmarks.NAME`."""
