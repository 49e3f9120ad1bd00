"""From a query to its nearest galaxies and their vote."""
