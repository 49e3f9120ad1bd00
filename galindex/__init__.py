"""Find the galaxies that look like yours, in your own cutouts."""

__version__ = "0.1.0"
