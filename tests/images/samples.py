"""Small images with known content."""

import io

import numpy as np
from astropy.io import fits
from PIL import Image

from galindex.images import discovery
from galindex.images.loading import read
from galindex.images.reading import Reading

TAN = {
    "CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 0.0, "CRPIX1": 16.5,
    "CRPIX2": 16.5, "CDELT1": -1e-4, "CDELT2": 1e-4,
}  # fmt: skip


def blob(shape, x, y, width):
    rows, columns = np.indices(shape)
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * width**2))


def flux(side=32, seed=0):
    centre = (side - 1) / 2
    noise = np.random.default_rng(seed).normal(size=(side, side))
    return (50 * blob((side, side), centre, centre, side / 10) + noise).astype(np.float32)


def rgb(side=32, seed=0):
    planes = [flux(side, seed + band) * (4 - band) + 20 for band in range(3)]
    return np.dstack(planes).clip(0, 255).astype(np.uint8)


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, format, **options)
    return buffer.getvalue()


def extension(data, name=None, **cards):
    return fits.ImageHDU(data, fits.Header(cards), name)


def fits_bytes(data=None, *extensions, **cards):
    primary = fits.PrimaryHDU(data)
    primary.header.update(cards)
    buffer = io.BytesIO()
    fits.HDUList([primary, *extensions]).writeto(buffer)
    return buffer.getvalue()


def write(path, data=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def discover(inputs, *, positions=None, detect=False, **options):
    cut = "detect" if detect else None if positions is None else "catalogue"
    return discovery.discover(inputs, Reading().overridden(options | {"cut": cut}), lambda: positions)


def read_one(path, **options):
    (source,) = discover([path], **options)
    return read(source)
