"""Each module prints tables of docs/benchmarks.md."""
