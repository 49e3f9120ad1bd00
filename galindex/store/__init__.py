"""The index folder: an LMDB store, which is the truth, and the vector files derived from it."""
