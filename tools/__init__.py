"""For developers: benchmarks, and training the shipped model. Run each with `python -m`."""
