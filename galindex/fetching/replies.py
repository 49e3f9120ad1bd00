"""Telling a cutout from what a service sends when it has none."""

import io

from galindex.errors import BadImageError
from galindex.fetching.client import RefusedError, quoted
from galindex.images.cutout import Cutout
from galindex.images.formats import format_of
from galindex.images.loading import PLAIN, read_bytes
from galindex.images.reading import Reading

SUFFIXES = {"JPEG": ".jpg", "PNG": ".png", "FITS": ".fits", "TIFF": ".tif"}


def checked(reply: bytes, name: str, reading: Reading = PLAIN) -> tuple[Cutout, str]:
    """The cutout, and the suffix for its file."""
    format = format_of(io.BytesIO(reply))
    if not (format and format.name in SUFFIXES):
        words = quoted(reply) or (
            "a web page" if reply.lstrip().startswith(b"<") else f"{len(reply):,} bytes"
        )
        raise RefusedError(f"the service sent no image, but {words}")
    try:
        return read_bytes(reply, name, reading), SUFFIXES[format.name]
    except BadImageError as error:
        cause = error.reason.rpartition(";")[0] or error.reason  # its advice is for a file on disk
        is_blank = cause.startswith("the frame is blank")
        raise RefusedError(f"{cause}, as off the survey's footprint" if is_blank else cause) from None
