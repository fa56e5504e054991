"""Crash logs as people paste them: text in, failures and stated versions out."""
