"""The registry of file formats.

A format is a module here with `open_images(file, reading) -> Raster | Stack`, and a line in `FORMATS`.
Modules are imported on first use.
"""

import os
import re
import unicodedata
from importlib import import_module
from typing import BinaryIO, NamedTuple

from galindex.images.raster import Raster, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError


class Format(NamedTuple):
    """`suffix` is a pattern for the end of a file name. With `has_parts`, `hdu` chooses among them."""

    name: str
    module: str
    suffix: str
    signatures: tuple[bytes, ...]
    has_parts: bool = False
    may_be_stack: bool = False
    may_be_table: bool = False


FITS = Format(
    "FITS", "fits", r"(?:fits?|fts)(?:\.(?:[gf]z|bz2))?|[gf]z", (b"SIMPLE", b"\x1f\x8b", b"BZh"), True
)
FORMATS = (
    Format("JPEG", "jpeg", r"jpe?g", (b"\xff\xd8\xff",)),
    Format("PNG", "png", r"png", (b"\x89PNG",)),
    FITS,
    Format("TIFF", "tiff", r"tiff?", (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    Format("NumPy", "npy", r"npy", (b"\x93NUMPY",), may_be_stack=True),
    Format("npz", "npz", r"npz", (b"PK\3\4",), has_parts=True, may_be_stack=True, may_be_table=True),
    Format("HDF5", "hdf5", r"h5|hdf5?", (b"\x89HDF",), has_parts=True, may_be_stack=True),
    Format(
        "Parquet", "parquet", r"parquet|pq", (b"PAR1",), has_parts=True, may_be_stack=True, may_be_table=True
    ),
)
FORMAT_NAMES = ", ".join(known.name for known in FORMATS)
_SUFFIX = re.compile(rf"\.(?:{'|'.join(f'({known.suffix})' for known in FORMATS)})\Z", re.IGNORECASE)
_UNSAFE = re.compile(r'^\.|^_(?=_MACOSX)|[\x00-\x1f\x7f/\\:*?"<>|]|%(?=[\dA-Fa-f]{2})')
_OTHER_ARCHIVE = re.compile(r"\.(?:csv|tsv|ecsv|txt|dat|cat|tar|json|xml|vot|log|npy)\.gz\Z", re.IGNORECASE)


def split_name(name: str) -> tuple[str, Format | None]:
    """The id in a file name, and the format that its suffix promises."""
    name = unicodedata.normalize("NFC", name)
    match = _SUFFIX.search(name, 1)
    if match is None or match.lastindex is None or _OTHER_ARCHIVE.search(name):
        return name, None
    return name[: match.start()], FORMATS[match.lastindex - 1]


def id_of(name: str) -> str:
    """The id of the galaxy in a file: the file's name, less the format's suffix."""
    return split_name(os.path.basename(name))[0]


def stem_for(galaxy: str) -> str:
    """A file name for an id. What would make it a path, a hidden file or no name on Windows becomes %XX."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), galaxy)


def format_of(file: BinaryIO) -> Format | None:
    """By the file's content, whatever its name."""
    head = file.read(16)
    file.seek(0)
    return next((known for known in FORMATS if head.startswith(known.signatures)), None)


def open_images(file: BinaryIO, reading: Reading) -> Raster | Stack:
    """The result can be read while `file` is open."""
    if known := format_of(file):
        return import_module(f"{__name__}.{known.module}").open_images(file, reading)
    head = file.read(64)
    if not head:
        raise UnusableError("the file is empty; fetch it again")
    if head.lstrip().startswith(b"<"):
        raise UnusableError("it is a web page (HTML or XML), not an image; fetch it again")
    raise UnusableError(f"it is not an image in a known format ({FORMAT_NAMES}); convert or fetch it again")


def is_fits(path: str) -> bool:
    """By its name. No other format has sky coordinates or zero points."""
    return split_name(path)[1] is FITS
