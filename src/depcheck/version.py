"""The release of depcheck."""

__version__ = "0.1.0"
