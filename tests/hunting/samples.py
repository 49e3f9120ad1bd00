"""Small indexes whose answers are known in advance."""

import csv

import numpy as np

import galindex
from galindex.simulation import write_survey


def write_table(path, **columns):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def names(count):
    return [f"g{number:05d}" for number in range(count)]


def vector_index(folder, vectors, *, ids=None, **columns):
    """Labels arrive after the build, so the vectors are searched exactly as given."""
    vectors = np.asarray(vectors, dtype=np.float32).reshape(len(vectors), -1)
    ids = ids or names(len(vectors))
    index = galindex.build(
        index=folder / "index", vectors=vectors, labels=write_table(folder / "ids.csv", id=ids)
    )
    if columns:
        index.ingest(labels=write_table(folder / "columns.csv", id=ids, **columns))
    return index


def simulated_index(folder, count=80):
    write_survey(folder, count, size=64)
    return galindex.build(
        folder / "images", index=folder / "index", labels=folder / "labels.csv", config="paper", workers=1
    )


def ids_of(galaxies):
    return [galaxy.id for galaxy in galaxies]
