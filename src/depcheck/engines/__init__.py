"""Launch commands, and the engines' registries as their installed source has them."""
