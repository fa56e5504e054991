"""The search for the smallest change that clears the errors."""
