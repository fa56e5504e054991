"""The roots, the modules that they reach, and how guarded each route is."""
