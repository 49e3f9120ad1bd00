"""Whether altered copies find their originals, and how degraded surveys fare."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from galindex.features.describe import describe
from galindex.features.pipeline import Pipeline
from galindex.images.loading import read_array
from tools.benchmarks.common import LABEL_COLUMNS, print_table, run_parts
from tools.benchmarks.surveys import DEFAULT, built, cell, cross_validated, fitter, labelled, scores, unseen

COPIES = 500
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _rotated(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = len(image)
    turn = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), rng.uniform(0, 360), 1)
    return cv2.warpAffine(image, turn, (side, side))


def _shifted(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    step = 0.02 * len(image) * np.exp(2j * np.pi * rng.random())
    return cv2.warpAffine(image, np.array([[1, 0, step.real], [0, 1, step.imag]]), image.shape[:2])


def _resized(factor: float) -> Change:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return lambda image, _: cv2.resize(image, None, fx=factor, fy=factor, interpolation=method)


ALTERED: dict[str, Change] = {
    "Mirrored": lambda image, _: image[:, ::-1],
    "Rotated by any angle": _rotated,
    "Shifted by 2%": _shifted,
    **{f"Resized × {factor}": _resized(factor) for factor in (0.5, 0.75, 1.5)},
}
DEGRADED: dict[str, Change] = {
    "Grey": lambda image, _: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
    "Blurred by 1% of the frame": lambda image, _: cv2.GaussianBlur(image, (0, 0), len(image) / 100),
    "Noise of 10 levels": lambda image, rng: np.clip(rng.normal(image, 10), 0, 255).astype(np.uint8),
    "Padded with black to twice the side": lambda image, _: np.pad(
        image, [(len(image) // 2,) * 2] * 2 + [(0, 0)]
    ),
    "48 px": lambda image, _: cv2.resize(image, (48, 48), interpolation=cv2.INTER_AREA),
}


def _rgb(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))


def copies(data: Path, scratch: Path) -> None:
    def found_first(survey: Path, change: Change) -> str:
        rng, index, files = (
            np.random.default_rng(1),
            built(survey, scratch),
            [image.path for image in unseen(data) if image.survey == survey.name],
        )
        chosen = [files[number] for number in rng.permutation(len(files))[:COPIES]]
        hits = [index.search(change(_rgb(file), rng), k=1).neighbours[0].id == file.stem for file in chosen]
        return f"{np.mean(hits):.1%}"

    rows = (
        [name, *(found_first(data / survey, change) for survey in LABEL_COLUMNS)]
        for name, change in ALTERED.items()
    )
    print_table(["Copy", *LABEL_COLUMNS], rows)


def degraded(data: Path, scratch: Path) -> None:
    def measured(survey: Path, change: Change) -> str:
        rng, galaxies = np.random.default_rng(0), labelled(built(survey, scratch))
        images = (change(_rgb(survey / "images" / f"{name}.jpg"), rng) for name in galaxies.ids)
        features = np.array(
            [describe(read_array(image), Pipeline(tuple(DEFAULT.families))).features for image in images]
        )
        return cell(scores(cross_validated(dataclasses.replace(galaxies, features=features), fitter())))

    rows = (
        [name, *(measured(data / survey, change) for survey in LABEL_COLUMNS)]
        for name, change in DEGRADED.items()
    )
    print_table(["Every image", *LABEL_COLUMNS], rows)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (copies, degraded)})
