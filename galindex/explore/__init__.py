"""Views of the whole collection: pages, outliers and the map."""
