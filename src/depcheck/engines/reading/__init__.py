"""Read flags and registries out of an engine's installed source."""
