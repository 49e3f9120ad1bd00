"""Getting galaxies into an index and out of it: build, ingest and remove."""
