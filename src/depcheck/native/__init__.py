"""The dynamic loader, followed on paper: what gets loaded, where it is found, and which symbols stay unbound."""
