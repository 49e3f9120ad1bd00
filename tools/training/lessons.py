"""The examples joined to their galaxies and to what people answered."""

import math
import zlib
from functools import cached_property
from pathlib import Path

import numpy as np

from galindex.features.traits import KINDS
from galindex.features.traits.network import scaled
from tools.training.answers import QUESTIONS, answers
from tools.training.examples import COPY, ORIGINAL, PAIR, examples
from tools.training.galaxies import labelled_images
from tools.training.impostors import MAKERS


class Lessons:
    """
    Attributes:
        galaxies: One image of each galaxy.
        galaxy: For each example, a place in `galaxies`.
        is_real: Whether an example is an image of that galaxy or a copy, and no pair or impostor.
        truths: The answers for each galaxy.
    """

    def __init__(self, data: Path, folder: Path, seed: int) -> None:
        self.examples, self.images, self.seed = examples(data, folder, seed), labelled_images(data), seed
        _, first, places = np.unique(
            [one.galaxy for one in self.images], return_index=True, return_inverse=True
        )
        self.galaxies, self.galaxy = [self.images[place] for place in first], places[self.examples.image]
        self.is_original, self.is_real = self.examples.source == ORIGINAL, self.examples.source <= COPY
        self.survey = np.array([one.survey for one in self.images])[self.examples.image]
        self.is_unselected = np.array([one.zoo.get("unselected") == "1" for one in self.galaxies])
        self.truths = np.array([_row(answers(one)) for one in self.galaxies], np.float32)

    @cached_property
    def scaling(self) -> np.ndarray:
        sample = self.examples.descriptors[np.flatnonzero(self.is_real)[::5]]
        clipped = np.clip(sample, *np.nanpercentile(sample, (1, 99), axis=0))
        return np.array([np.nanmean(clipped, axis=0), np.nanstd(clipped, axis=0)], np.float32)

    @cached_property
    def descriptors(self) -> np.ndarray:
        return scaled(self.examples.descriptors, self.scaling)

    def folds(self, count: int) -> np.ndarray:
        """For each example; all those of a galaxy are in one."""
        return np.array([zlib.crc32(one.galaxy.encode()[::-1]) % count for one in self.galaxies])[self.galaxy]

    def targets(self, by_galaxy: np.ndarray) -> np.ndarray:
        """For each example. Of a pair or an impostor, only what it is is known."""
        targets, source = by_galaxy[self.galaxy], self.examples.source
        kinds = {PAIR: "galaxy"} | {number: kind for number, (kind, _) in enumerate(MAKERS.values())}
        for number, kind in kinds.items():
            known = {name: float(name == kind) for name in KINDS}
            targets[source == number] = _row(known | {"pair": 1} if number == PAIR else known)
        return targets


def _row(known: dict[str, float]) -> list[float]:
    return [known.get(question, math.nan) for question in QUESTIONS]
