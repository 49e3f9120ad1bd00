"""How any failure to read becomes a `BadImageError`, and the limits on size."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from galindex.errors import BadImageError, MissingLibraryError
from galindex.parallel.host import quietly

if TYPE_CHECKING:
    from galindex.images.reading import Reading

NO_IMAGES = "it holds no images"  # how the reason starts for a file that is a table
DAMAGED = "the file is damaged or truncated; fetch it again"
MIN_SIDE = 8
MAX_BANDS = 16
MAX_BOX_SIDE = 4096
MAX_CUTOUT_PIXELS = 25_000_000
MAX_CUTOUT_VALUES = 100_000_000
MAX_CUTOUT_BYTES = 512 << 20
MAX_FIELD_PIXELS = 400_000_000
MAX_FIELD_BYTES = 2048 << 20


class UnusableError(Exception):
    """Why an image cannot be used, raised where its name is not known."""


@contextmanager
def decoding(item: object) -> Iterator[None]:
    """Silence the decoders' warnings, and report whatever they raise as a fault of `item`."""
    try:
        with quietly():
            yield
    except MissingLibraryError:
        raise
    except ImportError as error:
        raise MissingLibraryError(str(error)) from error
    except UnusableError as error:
        raise BadImageError(printable(item), str(error)) from None
    except Exception as error:  # Decoders raise every kind of exception on damaged bytes.
        raise BadImageError(printable(item), explain(error)) from error


def explain(error: Exception) -> str:
    if isinstance(error, BadImageError):  # One of the files that make up the item.
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory to read it; use fewer workers or a smaller image"
    if isinstance(error, FileNotFoundError):
        return "the file is missing; check the path"
    if isinstance(error, OSError) and error.errno and error.filename:
        return f"it cannot be opened ({error.strerror}); check the path and its permissions"
    detail = printable(" ".join(str(error).split())[:120]) or type(error).__name__
    return f"the file is damaged or truncated ({detail}); fetch it again"


def printable(item: object) -> str:
    """Text that can be stored and shown, even for a file name that is not UTF-8."""
    return str(item).encode(errors="backslashreplace").decode()


def check_shape(rows: int, columns: int, bands: int, reading: "Reading") -> None:
    size = f"it is {columns} x {rows} pixels"
    if min(rows, columns) < MIN_SIDE:
        raise UnusableError(f"{size}, and the least is {MIN_SIDE} a side; make a larger cutout")
    if not 1 <= bands <= MAX_BANDS:
        raise UnusableError(f"it has {bands} planes, and the limit is {MAX_BANDS}; save only the bands")
    if rows * columns > MAX_FIELD_PIXELS:
        raise UnusableError(f"{size}, over the limit of {MAX_FIELD_PIXELS:,}; split it into tiles")
    if not reading.cut and (rows * columns > MAX_CUTOUT_PIXELS or rows * columns * bands > MAX_CUTOUT_VALUES):
        raise UnusableError(
            f"{size}, over the limit for one cutout ({MAX_CUTOUT_PIXELS:,} pixels, or {MAX_CUTOUT_VALUES:,} "
            "in all bands); for a wide field give `cut=`"
        )


def byte_limit(reading: "Reading") -> int:
    return MAX_FIELD_BYTES if reading.cut else MAX_CUTOUT_BYTES


def check_bytes(count: int, reading: "Reading") -> None:
    limit = byte_limit(reading)
    if count > limit:
        raise UnusableError(f"it unpacks to more than the limit of {limit >> 20} MiB; split it into tiles")
