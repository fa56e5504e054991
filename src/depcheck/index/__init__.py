"""Package indexes and the resolver: a requirements set or a change becomes an environment."""
