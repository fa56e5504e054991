"""The ways in which a module comes by names that its own statements do not bind."""
