"""Measuring how well an index retrieves and types galaxies."""
