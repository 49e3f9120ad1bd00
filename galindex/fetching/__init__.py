"""Cutouts from the surveys' web services. This is the only package that reaches out to the network."""
