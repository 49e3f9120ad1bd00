"""Telling by a FITS file's name that it is a map which goes with an image: errors, weights, a model."""

import os
import re
from collections.abc import Callable

from galindex.images import surveys

_SURE = {*surveys.MASKS, *surveys.WEIGHTS, *surveys.OTHER_MAPS}
_WORD = re.compile(rf"(?<![^-_.])(?:{'|'.join([*_SURE, *surveys.DOUBTFUL_MAPS])})(?![^-_.])", re.IGNORECASE)


def is_sidecar(path: str, stem: str, exists: Callable[[str], bool]) -> bool:
    """A word that could mean something else counts only if the image that it would go with `exists`."""
    for word in _WORD.finditer(stem):
        before, after = stem[: word.start()], stem[word.end() :]
        if word[0].lower() in _SURE and (before or not after):
            return True
        images = [
            before[:-1] + after if before else after[1:],
            *(before + name + after for name in surveys.SCIENCE_FILES),
        ]
        folder, name = os.path.split(path)
        if any(exists(os.path.join(folder, image + name[len(stem) :])) for image in images):
            return True
    return False
