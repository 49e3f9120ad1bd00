"""Threads, worker processes, Dask and compiled loops. Only galindex's own processes are ever tuned."""
