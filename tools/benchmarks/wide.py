"""Every command through each interface and file format, on simulated galaxies, at two sizes."""

import csv
import itertools
import re
import subprocess
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import h5py
import numpy as np
from astropy.io import fits
from astropy.table import Table

import galindex
from galindex.catalogues.catalogue import read_catalogue
from galindex.simulation import TYPES, simulate_flux, simulate_picture
from tools.benchmarks.common import cli, print_table, run_parts, seconds, shown

SIZES = (2_000, 20_000)
DISTINCT, QUEUED = 1000, 40
FORMATS = ("jpg", "png", "fits", "h5")
TANGENT_PLANE = {
    "CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 2.0, "CRPIX1": 48.5,
    "CRPIX2": 48.5, "CD1_1": -7e-5, "CD1_2": 0.0, "CD2_1": 0.0, "CD2_2": 7e-5,
}  # fmt: skip


def _write_survey(folder: Path, count: int) -> None:
    """Simulated galaxies of 96 px in each format. They repeat, but each time with new noise."""
    rng = np.random.default_rng(7)
    kinds = [TYPES[number % len(TYPES)] for number in range(DISTINCT)]
    pictures, fluxes = (
        [simulate(kind, rng, 96) for kind in kinds] for simulate in (simulate_picture, simulate_flux)
    )
    for name in FORMATS:
        (folder / name).mkdir(parents=True)
    with (
        h5py.File(folder / "h5" / "g.h5", "w") as stack,
        open(folder / "labels.csv", "w", newline="") as stream,
    ):
        images, table = stack.create_dataset("images", (count, 96, 96, 3), "u1"), csv.writer(stream)
        table.writerow(["id", "label", "redshift"])
        for number in range(count):
            picture = np.clip(rng.normal(pictures[number % DISTINCT], 6), 0, 255).astype(np.uint8)
            flux = fluxes[number % DISTINCT]
            flux = flux + flux[:8].std() * rng.standard_normal(flux.shape, np.float32)
            for name in ("jpg", "png"):
                cv2.imwrite(str(folder / name / f"g_{number}.{name}"), picture)
            fits.writeto(
                folder / "fits" / f"g_{number}.fits", flux.transpose(2, 0, 1), fits.Header({"BANDS": "gri"})
            )
            images[number] = picture[..., ::-1]
            table.writerow([f"g_{number}", kinds[number % DISTINCT], rng.random()])


def _measure(folder: Path, count: int) -> dict[str, str]:
    with warnings.catch_warnings(action="ignore"):
        from fastapi.testclient import TestClient
    from galindex.web.api import create_app

    _write_survey(folder, count)
    labels, found = folder / "labels.csv", {}
    for name in FORMATS:
        arguments = ("build", folder / name, "--labels", labels, "--index", folder / f"{name}-index")
        found[f"`build`, {name}"] = shown(seconds(partial(cli, *arguments)))
    at, image = ("--index", folder / "jpg-index"), folder / "jpg" / "g_5.jpg"
    with galindex.open(at[1]) as index:
        app = create_app(index)
        web = TestClient(
            app, base_url="http://127.0.0.1", headers={"authorization": f"Bearer {app.state.token}"}
        )
        index.ingest(
            labels=Table({"id": [f"g_{n}" for n in range(0, count, 2)], "label": [""] * (count // 2)})
        )
        hunt, turns = index.hunt("h"), itertools.count()
        hunt.mark(["g_1", "g_5"], [f"g_{n}" for n in range(10, 100)])

        def post(route: str, body: Callable[[], Any] = dict) -> Callable[[], Any]:
            return lambda: web.post(f"/api/{route}", params={"name": "h"}, json=body()).raise_for_status()

        def get(route: str, **parameters: Any) -> Callable[[], Any]:
            return lambda: web.get(f"/api/{route}", params=parameters).raise_for_status()

        def upload() -> None:
            token = web.post("/api/uploads", params={"name": image.name}, content=image.read_bytes()).json()
            get("search", upload=token["upload"])()

        where, output = "redshift < 0.5", folder / "out.parquet"
        jobs: dict[
            str, tuple[tuple[object, ...] | None, Callable[[], Any] | None, Callable[[], Any] | None, int]
        ] = {
            "Search by id": (
                ("search", "--id", "g_5"),
                lambda: index.search(id="g_5"),
                get("search", id="g_5"),
                5,
            ),
            "Search by image": (("search", image), lambda: index.search(image), upload, 5),
            "With a filter": (
                ("search", "--id", "g_5", "--where", where),
                lambda: index.search(id="g_5", where=where),
                get("search", id="g_5", where=where),
                5,
            ),
            "With examples": (
                ("search", "--id", "g_5", "--like", "g_9"),
                lambda: index.search(id="g_5", like=["g_9"]),
                get("search", id="g_5", like="g_9"),
                5,
            ),
            "By a trait": (
                ("search", "--trait", "bar"),
                lambda: index.search(trait="bar"),
                get("search", trait="bar"),
                5,
            ),
            "A hunt's next page": (("hunt", "h"), hunt.next, post("hunt/next"), 3),
            "Saving a verdict": (
                None,
                lambda: hunt.mark("g_7"),
                post("hunt/marks", lambda: {"like": ["g_7"]}),
                5,
            ),
            "What to label next": (("label",), index.to_label, post("labels/next"), 3),
            "Saving a label": (
                None,
                lambda: index.label({"g_3": TYPES[next(turns) % 2]}),
                post("labels", lambda: {"labels": {"g_3": TYPES[next(turns) % 2]}}),
                5,
            ),
            "`classify` of the unlabelled half": (
                ("classify",),
                lambda: galindex.open(at[1]).classify(),
                get("labels/download"),
                1,
            ),
            "`predict`": (
                ("predict", "--column", "redshift", "--output", output),
                lambda: index.predict(column="redshift"),
                get("predict/download", column="redshift"),
                1,
            ),
            "`describe`": (
                ("describe", folder / "jpg", "--output", output),
                lambda: galindex.describe(folder / "jpg", output=output),
                None,
                1,
            ),
            "`evaluate --k 100000`": (("evaluate", "--k", 100_000), None, None, 1),
            "`outliers --k 30000`": (("outliers", "--k", 30_000), None, None, 1),
            "`outliers --k 1000`": (("outliers", "--k", 1000), None, None, 1),
            "`classify` of as many": (
                ("classify", folder / "png"),
                lambda: index.classify(folder / "png"),
                None,
                1,
            ),
            "`evaluate`": (("evaluate",), index.evaluate, None, 1),
            "`outliers`": (("outliers",), index.outliers, get("outliers"), 1),
            "The map": (None, index.map, get("map"), 1),
            "`export`": (("export", "--output", output), lambda: index.export(output), None, 1),
            "`info --check`": (("info", "--check"), lambda: index.info(check=True), None, 1),
            "Reading the catalogue": (None, lambda: read_catalogue(labels), None, 3),
        }
        for name, (command, library, request, repeats) in jobs.items():
            ways = [
                partial(cli, *command, *(() if name == "`describe`" else at)) if command else None,
                library,
                request,
            ]
            found[name] = " / ".join(shown(seconds(way, repeats)) if way else "–" for way in ways)
        removing = seconds(lambda: cli("remove", "g_1", *at)), seconds(lambda: index.remove("g_2"))
        found["`remove`"] = " / ".join([*map(shown, removing), "–"])
    return found


def everything(data: Path, scratch: Path) -> None:
    columns = [_measure(scratch / str(count), count) for count in SIZES]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table(["Command line / library / web", *(f"{count:,} galaxies" for count in SIZES)], rows)


def crowded(data: Path, scratch: Path) -> None:
    """A plain search on a real server, alone and while slow requests queue, none of which can be reused."""
    import requests

    _write_survey(scratch := scratch / "crowded", SIZES[-1])
    cli("build", scratch / "jpg", "--labels", scratch / "labels.csv", "--index", scratch / "index")
    command = [sys.executable, "-m", "galindex", "serve", "--index", str(scratch / "index"), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            root = next(filter(None, (re.search(r"http://[\d.:]+", line) for line in server.stdout or ())))[0]

            def get(route: str, **parameters: Any) -> None:
                requests.get(f"{root}/api/{route}", parameters, timeout=600).raise_for_status()

            def searches() -> str:
                times = sorted(seconds(partial(get, "search", id=f"g_{number}")) for number in range(200))
                return f"{shown(times[100])}, and at worst {shown(times[-1])}"

            searches()
            print("Alone:", searches())
            with ThreadPoolExecutor(QUEUED) as pool:
                slow = [pool.submit(get, "outliers", where=f"redshift > -{n}") for n in range(QUEUED)]
                wait(slow, return_when=FIRST_COMPLETED)
                print(f"Beside {QUEUED} requests for outliers:", searches())
                print("Still queued by then:", sum(not one.done() for one in slow))
            for one in slow:
                one.result()
        finally:
            server.terminate()


def formats(data: Path, scratch: Path) -> None:
    """`build` from FITS against JPEG. They take turns, because the machine's speed drifts."""
    _write_survey(scratch := scratch / "formats", 10_000)
    (scratch / "wcs").mkdir()
    for path in (scratch / "fits").iterdir():
        pixels, header = fits.getdata(path, header=True)
        fits.writeto(scratch / "wcs" / path.name, pixels, header + fits.Header(TANGENT_PLANE))

    def build(name: str, turn: int) -> float:
        index = scratch / f"{name}-{turn}"
        return seconds(
            partial(cli, "build", scratch / name, "--labels", scratch / "labels.csv", "--index", index)
        )

    times = np.array([[build(name, turn) for name in ("jpg", "fits", "wcs")] for turn in range(3)])
    ratios = np.percentile(times[:, 1:] / times[:, :1], [50, 0, 100], axis=0).round(2).T
    print_table(
        ["Time against JPEG", "Median", "Least", "Most"], [["FITS", *ratios[0]], ["With a WCS", *ratios[1]]]
    )


if __name__ == "__main__":
    run_parts(__doc__, {"everything": everything, "crowded": crowded, "formats": formats})
