"""How long things take, beside a limit or a rival measured in the same run. Use an idle machine."""

import itertools
import logging
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from galindex.model.fitness import KnnFitness
from galindex.model.scaling import fit_scaling
from galindex.store.edit import Edit
from galindex.store.layout import Record
from galindex.store.writer import writing
from tools.benchmarks.common import cli, linked_copies, print_table, run_parts, seconds, shown
from tools.benchmarks.surveys import built, labelled

CORES = os.cpu_count() or 1
FILES = 10_000
_numbers = itertools.count()


def _ingest(index: Path, images: Path, *options: object) -> float:
    copy = shutil.copytree(index, index.with_name(f"copy-{next(_numbers)}"))
    os.sync()
    duration = seconds(lambda: cli("ingest", images, "--index", copy, *options))
    shutil.rmtree(copy)
    return duration


def _decode(files: Sequence[str]) -> None:
    cv2.setNumThreads(1)
    for file in files:
        cv2.imread(file)


def ingest(data: Path, scratch: Path) -> None:
    index, images = (
        built(data / "gz2", scratch).folder,
        linked_copies(data / "gz2" / "images", scratch / "many", FILES),
    )
    files = sorted(map(str, images.iterdir()))
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        decoding = seconds(lambda: list(pool.map(_decode, [files[core::CORES] for core in range(CORES)])), 3)
    ours = sorted(_ingest(index, images) for _ in range(3))[1]
    rows = [
        ["OpenCV decoding alone, on running workers", shown(decoding), f"{FILES / decoding:,.0f}", ""],
        [
            "`galindex ingest`, the whole process",
            shown(ours),
            f"{FILES / ours:,.0f}",
            f"{ours / decoding:.1f}× the decoding",
        ],
    ]
    try:
        from tools.benchmarks.dinov2 import embed

        rate = embed([Path(file) for file in files[:160]])[1]
        rows.append(
            [
                "DINOv2-small, once loaded, on 160 of them",
                "",
                f"{rate:.1f}",
                f"{FILES / ours / rate:.0f}× slower",
            ]
        )
    except ImportError:
        print("DINOv2 needs the `benchmark` dependency group.")
    print_table([f"{FILES:,} JPEGs of 424 px", "Time", "Images/s", "Ratio"], rows)


def cluster(data: Path, scratch: Path) -> None:
    import dask
    from distributed import LocalCluster

    index, images = (
        built(data / "gz2", scratch).folder,
        linked_copies(data / "gz2" / "images", scratch / "far", FILES),
    )
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    # The workers' environment is that of docs/scale.md.
    tuning = {
        "OPENCV_FOR_THREADS_NUM": 1,
        "MALLOC_TRIM_THRESHOLD_": 128 << 20,
        "MALLOC_MMAP_THRESHOLD_": 32 << 20,
    }
    with (
        dask.config.set(
            {f"distributed.nanny.pre-spawn-environ.{name}": value for name, value in tuning.items()}
        ),
        LocalCluster(n_workers=CORES, threads_per_worker=1, **loopback) as workers,
    ):
        ways = ((), ("--scheduler", workers.scheduler_address))
        # They take turns, because the machine's speed drifts.
        local, remote = np.median([[_ingest(index, images, *way) for way in ways] for _ in range(3)], axis=0)
    print(f"{FILES:,} JPEGs: {shown(local)} locally and {shown(remote)} on Dask, {remote / local - 1:+.0%}")


def fitness(data: Path, scratch: Path) -> None:
    from sklearn.model_selection import PredefinedSplit, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier

    galaxies = labelled(built(data / "efigi", scratch))
    vectors, classes = fit_scaling(galaxies.features, "robust")(galaxies.features)[:, :80], galaxies.classes
    knn = KnnFitness(classes, 20, 10, np.random.default_rng(0))

    def theirs() -> float:
        return cross_val_score(
            KNeighborsClassifier(20), vectors, classes, cv=PredefinedSplit(knn.folds)
        ).mean()

    values = f"{knn.accuracy(vectors):.6f} and {theirs():.6f}"
    ours, rival = seconds(lambda: knn.accuracy(vectors), 51), seconds(theirs, 11)
    print(
        f"{vectors.shape}: {shown(ours)}, scikit-learn {shown(rival)}, {rival / ours:.1f}×; values {values}"
    )


def grown(index: Path, rows: int) -> Path:
    """A copy of an index, filled up with its own descriptors plus noise, without previews."""
    folder, rng = shutil.copytree(index, index.with_name("grown")), np.random.default_rng(0)
    with writing(folder) as writer:
        with writer.view() as view:
            real, fitted = (view.descriptors(range(view.manifest.rows)), view.stored_model())

        def add(edit: Edit) -> None:
            count = min(20_000, rows - edit.manifest.rows)
            noise = 0.4 * real.std(axis=0) * rng.standard_normal((count, real.shape[1]), np.float32)
            for features in real[rng.integers(len(real), size=count)] + noise:
                edit.add(Record(f"made{edit.manifest.rows:08}", run=2), features)
            edit.append_vectors(folder, fitted)

        while writer.manifest().rows < rows:
            writer.edit(add)
    return folder


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*"))


def commands(data: Path, scratch: Path) -> None:
    efigi, gz2 = data / "efigi", data / "gz2" / "images"
    small, image = built(data / "gz2", scratch).folder, min(gz2.iterdir())
    large, tonight = grown(small, 1_000_000), linked_copies(gz2, scratch / "tonight", 1000)
    table = ("--labels", efigi / "labels.csv", "--label-column", "paper_type")
    rows = [["`--help`", shown(seconds(lambda: cli("--help"), 7))]]
    for config in ("default", "paper"):
        where = ("--index", scratch / config)
        building = seconds(partial(cli, "build", efigi / "images", *table, "--config", config, *where))
        scoring = seconds(partial(cli, "evaluate", *where))
        rows.append(
            [f"`build` and `evaluate` of EFIGI, `--config {config}`", f"{shown(building)}, {shown(scoring)}"]
        )
    for name, arguments in (("an image", [image]), ("`--id`", ["--id", image.stem])):
        times = [seconds(partial(cli, "search", *arguments, "--index", at), 5) for at in (small, large)]
        rows.append([f"Cold `search` for {name}, among 2,636 and a million", ", ".join(map(shown, times))])
    times = [_ingest(index, tonight) for index in (small, large)]
    rows.append(["`ingest` of 1,000 JPEGs, into 2,636 and a million", ", ".join(map(shown, times))])

    survey, empty = linked_copies(efigi / "images", scratch / "survey", 100_000), _size(scratch / "default")
    cli("ingest", survey, "--index", scratch / "default")
    rescan = seconds(lambda: cli("ingest", survey, "--index", scratch / "default"))
    rows.append(["`ingest` of 100,000 unchanged files", shown(rescan)])
    sizes = (_size(scratch / "default") - empty) / 100_000, _size(large) / 1_000_000
    rows.append(
        ["Bytes on disk per galaxy, with and without its preview and path", "{:,.0f}, {:,.0f}".format(*sizes)]
    )
    print_table(["Whole process", "Measured"], rows)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (ingest, fitness, commands, cluster)})
