"""Finding the object that is meant, and its light without that of its neighbours."""
