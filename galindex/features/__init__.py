"""From a cutout to its named features. Nothing here knows of the store or of FAISS."""
