"""Config, rule files and baselines: read and validated."""
