"""What an output file may never replace: an input, a table that the index was given, an image, the index."""

import os
from collections.abc import Collection
from pathlib import Path

from galindex.catalogues.fingerprint import fingerprint
from galindex.errors import BadImageError, GalindexError
from galindex.images.index_folders import has_store
from galindex.store import layout


def check_target(output: Path, index: Path | None, inputs: Collection[str]) -> None:
    """Files are compared by identity, so no link or other spelling gets past.

    `inputs` has absolute paths, and the fingerprints of tables.
    """
    real = Path(os.path.realpath(output))
    index = index or next(filter(has_store, real.parents), None)
    folder = Path(os.path.realpath(index or os.devnull))
    is_file = os.path.isfile(real)
    if (is_file and real.is_relative_to(folder)) or any(
        real.is_relative_to(folder / part) for part in layout.OWN_PARTS
    ):
        fault = f"it is inside the index {index}"
    elif is_file and _is_among(real, inputs):
        fault = "it is an input of this command or of the index"
    elif is_file and _holds_image(real):
        fault = "it holds an image, which may be a galaxy's only copy"
    else:
        return
    raise GalindexError(f"Cannot write {output}: {fault}. Choose another name")


def _is_among(file: Path, inputs: Collection[str]) -> bool:
    if any(os.path.isabs(path) and os.path.exists(path) and file.samefile(path) for path in inputs):
        return True
    size = f"{file.stat().st_size}:"
    return any(known.startswith(size) for known in inputs) and fingerprint(file) in inputs


def _holds_image(path: Path) -> bool:
    """Anything in an image format does, except a contact sheet and a table."""
    from galindex.images.formats import FITS, format_of, open_images
    from galindex.images.reading import Reading
    from galindex.images.refusal import NO_IMAGES, decoding

    try:
        with decoding(path), open(path, "rb") as file:
            if (format := format_of(file)) is FITS:
                from astropy.io import fits

                return any(hdu.is_image and hdu.shape for hdu in fits.open(file))
            return bool(format and open_images(file, Reading()))
    except BadImageError as error:
        return not error.reason.startswith(NO_IMAGES)
