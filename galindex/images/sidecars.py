"""Telling by a file's name that it is a map which goes with an image: errors, weights, a model."""

import os
import re
from collections.abc import Callable

from galindex.images import surveys

_SURE = {*surveys.MASKS, *surveys.WEIGHTS, *surveys.OTHER_MAPS}
_WORD = re.compile(
    rf"(?<![^-_.])(?<!full[-_])(?<!no[-_])(?:{'|'.join([*_SURE, *surveys.DOUBTFUL_MAPS])})(?![^-_.])"
    rf"(?![-_.](?:{'|'.join(surveys.PROCESSED)})(?![^-_.]))",
    re.IGNORECASE,
)


def is_sidecar(path: str, stem: str, is_fits: bool, exists: Callable[[str], bool]) -> bool:
    """A picture, or a word that could mean something else, counts only if its image `exists`."""
    for word in _WORD.finditer(stem):
        before, after, is_sure = stem[: word.start()], stem[word.end() :], word[0].lower() in _SURE
        if is_fits and is_sure and (before or not after):
            return True
        images = [before + name + after for name in surveys.SCIENCE_FILES]
        images += [before[:-1] + after if before else after[1:]] * (len(word[0]) > 1)
        folder, name = os.path.split(path)
        suffixes = (
            {name[len(stem) :], ".fits", ".fits.gz", ".fits.fz"} if is_fits else [name[len(stem) :]] * is_sure
        )
        if any(exists(os.path.join(folder, image + suffix)) for image in images for suffix in suffixes):
            return True
    return False
