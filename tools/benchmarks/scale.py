"""Search, opening and ingest at 10 thousand, 1 million and 10 million rows, beside bare FAISS."""

import itertools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet

import galindex
from tools.benchmarks.common import cli, print_table, python, run_parts, seconds, shown
from tools.benchmarks.surveys import built

K, QUERIES, BATCH = 20, 30, 1000
BLOCK = 200_000


@cache
def _real_vectors(data: Path, scratch: Path) -> tuple[np.ndarray, np.ndarray]:
    """EFIGI's searched vectors, split into the mean of each one's ten neighbours and the rest."""
    built(data / "efigi", scratch, column="label").export(scratch / "real.npz")
    vectors = np.load(scratch / "real.npz")["vectors"]
    centres = vectors[faiss.knn(vectors, vectors, 11)[1][:, 1:]].mean(axis=1)
    return centres, vectors - centres


def made_up(data: Path, scratch: Path, count: int, seed: int, *, is_even: bool = False) -> np.ndarray:
    """A local mean plus half of four other galaxies' departures: the real spread, without clumps."""
    centres, departures = _real_vectors(data, scratch)
    rng = np.random.default_rng(seed)
    if is_even:
        return rng.standard_normal((count, centres.shape[1]), np.float32)
    vectors = centres[rng.integers(len(centres), size=count)]
    for _ in range(4):
        vectors += departures[rng.integers(len(centres), size=count)] * rng.choice(
            np.array([-0.5, 0.5], np.float32), (count, 1)
        )
    return vectors


def _write_inputs(data: Path, scratch: Path, rows: int, is_even: bool) -> tuple[Path, Path]:
    vectors, table = scratch / "vectors.npy", scratch / "table.parquet"
    width = _real_vectors(data, scratch)[0].shape[1]
    matrix = np.lib.format.open_memmap(vectors, "w+", np.float32, (rows, width))
    for first in range(0, rows, BLOCK):
        matrix[first : first + BLOCK] = made_up(
            data, scratch, min(BLOCK, rows - first), seed=first + 1, is_even=is_even
        )
    ids = pa.array(np.arange(rows) + 10**9).cast(pa.string())
    redshift = np.random.default_rng(0).random(rows)
    pyarrow.parquet.write_table(pa.table({"id": ids, "redshift": redshift}), table)
    return vectors, table


def _peak_memory(*arguments: object) -> tuple[float, float]:
    """A command's seconds and peak resident gigabytes, which count the pages of mapped files too."""
    started = time.perf_counter()
    # A child's peak starts at its parent's size, so a small process stands between.
    launcher = (
        "import os, sys; print(os.wait4(os.posix_spawn(sys.executable, sys.argv[1:], os.environ), 0)[2][2])"
    )
    command = [sys.executable, "-c", launcher, sys.executable, "-m", "galindex", *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, int(output.split()[-1]) * 1024 / 1e9


def _per_query(search: Callable[[np.ndarray], Any], queries: np.ndarray) -> float:
    for query in queries:  # so that neither side is timed while it maps its pages
        search(query)
    time.sleep(0.3)  # for the threads of whatever ran before to go idle
    return seconds(lambda: [search(query) for query in queries], 3) / len(queries)


def _rivals(vectors: np.ndarray, queries: np.ndarray, scratch: Path) -> dict[str, str]:
    import lancedb
    from sklearn.neighbors import NearestNeighbors

    brute = NearestNeighbors(n_neighbors=K, algorithm="brute").fit(vectors)
    column = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
    lance = lancedb.connect(scratch / "lance").create_table(
        "galaxies", pa.table({"vector": column}), mode="overwrite"
    )
    return {
        "One query, scikit-learn": shown(_per_query(lambda query: brute.kneighbors(query[None]), queries)),
        "One query, LanceDB with no index": shown(
            _per_query(lambda query: lance.search(query).limit(K).to_arrow(), queries)
        ),
    }


def _two_threads(index: galindex.Index, queries: np.ndarray) -> float:
    """One thread and two take turns, because the machine's speed drifts."""

    def work(order: int = 1) -> None:
        for query in queries[::order]:
            index.search(query, k=K)

    with ThreadPoolExecutor(2) as pool:
        turns = [2 * seconds(work) / seconds(lambda: [*pool.map(work, (1, -1))]) for _ in range(7)]
    return float(np.median(turns))


def _aged(fresh: galindex.Index, vectors: np.ndarray, batch: np.ndarray, scratch: Path) -> dict[str, str]:
    """The last ingest leaves as many rows unsorted as there can be."""
    ids, ends = (
        pa.table({"id": np.arange(len(vectors)).astype(str)}),
        [10_000, *range(55_000, len(vectors), 50_000), len(vectors)],
    )
    with galindex.build(vectors=vectors[: ends[0]], labels=ids[: ends[0]], index=scratch / "aged") as aged:
        for first, last in itertools.pairwise(ends):
            aged.ingest(vectors=vectors[first:last], labels=ids[first:last])
        one, other = (_per_query(partial(index.search, k=K), batch[:QUERIES]) for index in (aged, fresh))
        many, others = (seconds(partial(index.nearest, batch, k=K), 3) for index in (aged, fresh))
    shutil.rmtree(aged.folder)
    return {"Grown by ingests, against fresh: one query, 1,000": f"{one / other:.2f}×, {many / others:.2f}×"}


def _measure(data: Path, scratch: Path, rows: int, is_even: bool) -> dict[str, str]:
    folder, batch = scratch / "large", made_up(data, scratch, BATCH, seed=0, is_even=is_even)
    vectors, table = _write_inputs(data, scratch, rows, is_even)
    building, memory = _peak_memory("build", "--vectors", vectors, "--labels", table, "--index", folder)
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    cold = seconds(lambda: cli("search", "--id", 10**9 + 5, "--index", folder), 7)
    floor = seconds(lambda: python("-c", "import faiss, lmdb, typer"), 7)
    found = {
        "Dimensions": str(batch.shape[1]),
        "`build --vectors`, and its peak memory": f"{shown(building)}, {memory:.1f} GB",
        "Bytes on disk per row": f"{size / rows:.0f}",
        "Cold `search --id`, against importing faiss, lmdb and typer": f"{shown(cold)}, {cold / floor:.1f}×",
        "Its peak memory": f"{_peak_memory('search', '--id', 10**9 + 5, '--index', folder)[1]:.1f} GB",
    }
    bare, queries = faiss.IndexFlatL2(batch.shape[1]), batch[:QUERIES]
    bare.add(np.load(vectors, mmap_mode="r"))
    with galindex.open(folder) as index:
        theirs = _per_query(lambda query: bare.search(query[None], K), queries)
        ours = _per_query(lambda query: index.search(query, k=K), queries)
        found["One query, bare `IndexFlatL2`"] = shown(theirs)
        found["One query, `search`, and how much faster"] = f"{shown(ours)}, {theirs / ours:.1f}×"
        for share in (0.01, 0.5):
            # A new filter each time, so that none is answered from the cache.
            filters = (f"redshift < {share + step * 1e-9}" for step in itertools.count())
            cost = _per_query(lambda query: index.search(query, k=K, where=next(filters)), queries)  # noqa: B023
            found[f"With a new filter that keeps {share:.0%}, against none"] = f"{cost / ours:.1f}×"
        found["Searches a second from two threads, against one"] = (
            f"{_two_threads(index, batch[: 100 if is_even or rows > 1e6 else 300]):.2f}×"
        )
        repeats = max(1, min(21, 3_000_000 // rows))
        theirs = seconds(lambda: bare.search(batch, K), repeats)
        time.sleep(0.3)
        ours = seconds(lambda: index.nearest(batch, k=K), repeats)
        found["1,000 queries, `nearest`, against bare FAISS"] = f"{shown(ours)}, {ours / theirs:.2f}×"
        same = [
            {int(neighbour.id) - 10**9 for neighbour in index.search(query, k=K).neighbours} == set(expected)
            for query, expected in zip(queries, bare.search(queries, K)[1], strict=True)
        ]
        found["Queries with FAISS's neighbours"] = f"{sum(same)} of {len(same)}"
        if rows == 1_000_000:
            found |= _aged(index, np.load(vectors), batch, scratch)
    if rows <= 1_000_000 and not is_even:
        found |= _rivals(np.load(vectors), queries, scratch)
    shutil.rmtree(folder)
    return found


def search(data: Path, scratch: Path, *, is_even: bool = False) -> None:
    sizes = [int(size) for size in os.environ.get("ROWS", "10000 1000000 10000000").split()]
    if (free := shutil.disk_usage(scratch).free) < 2000 * max(sizes):
        sys.exit(f"{scratch} has only {free / 1e9:.0f} GB free; set TMPDIR, or ROWS to smaller sizes")
    columns = [_measure(data, scratch, rows, is_even) for rows in sizes]
    rows = ([name, *(column.get(name, "") for column in columns)] for name in max(columns, key=len))
    print_table(["Rows", *(f"{size:,}" for size in sizes)], rows)


if __name__ == "__main__":
    run_parts(__doc__, {"search": search, "even": partial(search, is_even=True)})
