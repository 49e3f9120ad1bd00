"""The two papers' own descriptors and rival methods, and `compare`. Recipes load them by name."""
