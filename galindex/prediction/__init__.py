"""From the values of some galaxies to those of all, with probabilities and intervals that hold."""
