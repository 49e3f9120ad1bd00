"""NumPy's .npz: named arrays, each unpacked only as far as it is read."""

import zipfile
from typing import BinaryIO

from galindex.images.formats.datasets import images_among
from galindex.images.formats.npy import StoredArray
from galindex.images.raster import Raster, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError

MAX_ARRAYS = 1000


def open_images(file: BinaryIO, reading: Reading) -> Raster | Stack:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    if not 0 < len(names) <= MAX_ARRAYS:
        raise UnusableError(
            f"it is a zip file of {len(names):,} arrays; to read it as an archive, name it .zip"
        )
    return images_among(
        {name[:-4].lower(): StoredArray(archive.open(name), reading) for name in names}, reading
    )
