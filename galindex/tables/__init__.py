"""Catalogues in, result tables out, and filters on their columns."""
