"""Nearest neighbours among plain arrays. Nothing here knows of galaxies or of the store."""
