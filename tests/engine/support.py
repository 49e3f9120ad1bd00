"""What the engine's tests share: small inputs, and ways to see what an index holds."""

import csv
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import faiss
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

import galindex
from galindex.simulation import TYPES, simulate_flux, simulate_picture
from galindex.store.reader import Reader

ROOT = Path(__file__).parents[2]
CONFIGS = Path(__file__).parent / "configs"
PLAIN = CONFIGS / "plain.yaml"  # the paper's descriptors, all kept
COLOUR = CONFIGS / "colour.yaml"  # one of its families
PATIENCE = 120


@cache
def picture(number):
    """The same BGR galaxy for the same number."""
    return simulate_picture(TYPES[number % len(TYPES)], np.random.default_rng(number), 48)


def save(path, number, *, grey=False):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", picture(number)[..., 1] if grey else picture(number))[1].tobytes())
    return path


def save_many(folder, numbers):
    for number in numbers:
        save(folder / f"g{number:03d}.png", number)
    return folder


def save_table(path, *rows):
    with open(path, "w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return path


def save_labels(path, numbers):
    rows = ((f"g{number:03d}", TYPES[number % len(TYPES)], number / 100) for number in numbers)
    return save_table(path, ("id", "label", "redshift"), *rows)


def build(*sources, **options):
    return galindex.build(**{"sources": sources, "config": PLAIN, "workers": 1} | options)


def contents(folder):
    """Each galaxy's record, descriptor, preview and searched vector, by id."""
    with Reader(Path(folder)).snapshot() as snapshot:
        return {
            record.id: (
                record,
                snapshot.descriptors([row]).tobytes(),
                snapshot.preview(row),
                snapshot.vectors[row].tobytes(),
            )
            for row, record in snapshot.records()
        }


def nearest(index, image):
    [neighbour] = index.search(image, k=1).neighbours
    return neighbour.id, neighbour.distance


@contextmanager
def faiss_threads(count):
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(count)
    yield
    faiss.omp_set_num_threads(before)


def python(*arguments, **options):
    """Start Python in a process group of its own, as a shell starts a command."""
    options.setdefault("env", os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": ROOT}
    return subprocess.Popen([sys.executable, *map(str, arguments)], start_new_session=True, **piped | options)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def save_fits(path, pixels, ra=150.0, dec=2.0):
    """Centred on `ra` and `dec`, with pixels of 0.001 degrees."""
    sky = WCS(naxis=2)
    sky.wcs.ctype, sky.wcs.cdelt, sky.wcs.crval = ["RA---TAN", "DEC--TAN"], [-0.001, 0.001], [ra, dec]
    sky.wcs.crpix = [(side + 1) / 2 for side in pixels.shape[::-1]]
    fits.writeto(path, pixels, sky.to_header(), overwrite=True)
    return path


def flux(number):
    return simulate_flux("spiral", np.random.default_rng(number), 48)[..., 1]
