"""HDF5, laid out like Galaxy10 or the Multimodal Universe."""

import math
import weakref
from typing import BinaryIO

import h5py

from galindex.images.formats.datasets import images_among
from galindex.images.raster import Raster, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import check_bytes

# A compressed chunk can span hundreds of rows, and would otherwise be unpacked again for each of them.
CHUNK_CACHE = {"rdcc_nbytes": 256 << 20, "rdcc_nslots": 100_003}


def open_images(file: BinaryIO, reading: Reading) -> Raster | Stack:
    root = h5py.File(file, "r", **CHUNK_CACHE)
    try:
        images = images_among(_datasets(root, reading), reading)
    except BaseException:
        root.close()
        raise
    weakref.finalize(images, root.close)
    return images


def _datasets(root: h5py.File, reading: Reading) -> dict[str, h5py.Dataset]:
    """The datasets stored in the file itself. Links and virtual datasets would open other files."""
    found = {}

    def note(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and not item.external and not item.is_virtual:
            check_bytes(math.prod(item.chunks or ()) * item.dtype.itemsize, reading)
            found[name.lower()] = item

    root.visititems(note)
    return found
