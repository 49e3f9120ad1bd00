"""The `trait_*` columns, on the galaxies that neither the model's weights nor its settings saw."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from galindex.evaluation.column_scores import calibration_error
from galindex.features.describe import describe
from galindex.features.pipeline import Pipeline
from galindex.images.cutout import Cutout
from galindex.images.loading import read_bytes
from tools.benchmarks.common import print_table, run_parts
from tools.benchmarks.surveys import unseen
from tools.training import impostors
from tools.training.answers import VOTED, grade_of
from tools.training.copies import SKY_NOISE, flux_of, noise, picture_of
from tools.training.galaxies import Image
from tools.training.renderings import RENDERINGS, as_linear, as_picture, in_grey

Change = Callable[[Image, np.random.Generator], Cutout]
GRADED = {"bar": ("Bar_Length", 0.5), "ring": ("Ring", 0.5), "dust": ("Visible_Dust", 0.75)}
SCORED = ("bar", "ring", "dust", "irregular", "smooth", "edge_on", "spiral", "merger")
DRAWS, IMPOSTORS, SEED = 200, 500, 99


def as_given(image: Image, rng: object = None) -> Cutout:
    return read_bytes(image.path.read_bytes(), image.galaxy)


def _flux(image: Image, rng: np.random.Generator) -> np.ndarray:
    return flux_of(image, picture_of(image).astype(np.float32), rng)


def _rendered(
    name: str, change: Callable[[np.ndarray, np.random.Generator], np.ndarray] = lambda flux, _: flux
) -> Change:
    return lambda image, rng: as_picture(RENDERINGS[name](change(_flux(image, rng), rng), rng), rng)


KINDS: dict[str, Change] = {
    "As given": as_given,
    "Grey picture": lambda image, rng: as_picture(in_grey(picture_of(image), rng), rng),
    "Flux, three bands": lambda image, rng: as_linear(_flux(image, rng)),
    "Flux, one band": lambda image, rng: as_linear(_flux(image, rng)[..., 1]),
    "Legacy Surveys viewer": _rendered("legacy"),
}
ALTERED = KINDS | {
    "Galaxy Zoo DECaLS": _rendered("zoo_decals"),
    "Pan-STARRS": _rendered("panstarrs"),
    "Galaxy Zoo Euclid": _rendered("euclid"),
    "Blurred by 1% of the frame": _rendered(
        "lupton", lambda flux, _: cv2.GaussianBlur(flux, (0, 0), len(flux) / 100)
    ),
    "Twice SDSS's noise added": _rendered(
        "lupton", lambda flux, rng: flux + 2 * SKY_NOISE * noise(flux.shape, rng)
    ),
    "48 px": lambda image, rng: as_picture(
        cv2.resize(picture_of(image), (48, 48), interpolation=cv2.INTER_AREA), rng
    ),
}


def _traits(cutouts: Iterable[Cutout]) -> list[dict[str, Any]]:
    return [describe(cutout, Pipeline(())).traits or {} for cutout in cutouts]


def _judged(data: Path) -> list[Image]:
    return [
        one
        for one in unseen(data)
        if one.survey == "efigi" or (one.survey == "zoo" and one.zoo["unselected"] == "1")
    ]


def _truth(image: Image, trait: str) -> float:
    if trait in VOTED:
        vote, share = VOTED[trait]
        return float(image.zoo[vote]) > share if image.zoo.get(vote) else np.nan
    if not image.efigi:
        return np.nan
    if trait in GRADED:
        return (
            np.nan
            if np.isnan(grade := grade_of(image.efigi, GRADED[trait][0]))
            else grade >= GRADED[trait][1]
        )
    stage = float(image.efigi["T"])
    return np.nan if stage > 10 else stage == 10 if trait == "irregular" else stage


def _pairs(images: list[Image], found: list[dict[str, Any]], trait: str) -> np.ndarray:
    """Truths and predictions, where there are both."""
    both = np.array([[_truth(one, trait) for one in images], [one[f"trait_{trait}"] for one in found]], float)
    return both[:, np.isfinite(both).all(axis=0)]


def _score(pairs: np.ndarray, trait: str) -> float:
    return float(
        np.sqrt(np.mean(np.diff(pairs, axis=0) ** 2)) if trait == "t_type" else roc_auc_score(*pairs)
    )


def accuracy(data: Path, scratch: Path) -> None:
    images, rng, rows = _judged(data), np.random.default_rng(SEED), []
    found = _traits(map(as_given, images))
    for trait in ("t_type", *SCORED):
        truths, chances = pairs = _pairs(images, found, trait)
        error = np.nanstd([_score(rng.choice(pairs, len(truths), axis=1), trait) for _ in range(DRAWS)])
        row = [f"`trait_{trait}`", len(truths), "", f"{_score(pairs, trait):.3f} ± {error:.3f}", "", ""]
        if trait != "t_type":
            floor = np.mean(
                [calibration_error(rng.random(len(truths)) < chances, chances) for _ in range(DRAWS)]
            )
            row[2], row[4:] = int(truths.sum()), (f"{calibration_error(truths, chances):.3f}", f"{floor:.3f}")
        rows.append(row)
    print_table(
        ["Column", "Galaxies", "With it", "rms or AUC", "Calibration error", "Expected by chance"], rows
    )
    agreed = [
        one["trait_class"] == image.efigi["label"]
        for image, one in zip(images, found, strict=True)
        if image.efigi and image.efigi["label"] != "dwarf"
    ]
    print(f"`trait_class` is the experts' for {np.mean(agreed):.1%} of {len(agreed)}.")
    twins = [one for one in unseen(data) if one.survey == "ngc" and one.efigi]
    own = {image.galaxy: one for image, one in zip(images, found, strict=True)}
    errors = [
        _score(_pairs(twins, side, "t_type"), "t_type")
        for side in (_traits(map(as_given, twins)), [own[one.galaxy] for one in twins])
    ]
    print(f"T rms of {len(twins)} galaxies: {errors[0]:.2f} from `ngc`, {errors[1]:.2f} from `efigi`.")


def altered(data: Path, scratch: Path) -> None:
    images, shown = _judged(data), ("t_type", "bar", "ring", "dust", "smooth", "edge_on", "merger")

    def row(name: str) -> list[str]:
        rng = np.random.default_rng(SEED)
        found = _traits(ALTERED[name](image, rng) for image in images)
        scores = [
            f"{_score(_pairs(images, found, trait), trait):.{2 if trait == 't_type' else 3}f}"
            for trait in shown
        ]
        worst = max(calibration_error(*_pairs(images, found, trait)) for trait in SCORED)
        return [name, *scores, f"{worst:.3f}", f"{np.mean([bool(one['withheld']) for one in found]):.1%}"]

    print_table(["Copy", *shown, "Worst calibration", "Withheld"], map(row, ALTERED))


def withheld(data: Path, scratch: Path) -> None:
    rng, wide = np.random.default_rng(SEED), [one for one in unseen(data) if one.survey == "gz2"]

    def made(maker: impostors.Maker) -> Iterable[Cutout]:
        return (maker(data, wide, rng) for _ in range(IMPOSTORS))

    photographs = impostors.photographs(data)[impostors.TRAINING_PHOTOGRAPHS :]
    groups = {
        "Real galaxies of all four sets": map(as_given, unseen(data)),
        "Simulated galaxies": made(impostors.simulated_galaxy),
        "Simulated radio maps": made(impostors.radio),
        "Photographs of three classes not trained on": (
            read_bytes(file.read_bytes(), "", screen=False) for file in photographs
        ),
        "Simulated stars": made(impostors.simulated_star),
        "The sharpest bright source beside a `gz2` galaxy": made(impostors.real_star),
        "Noise": made(impostors.blank),
    }
    verdicts = {name: [bool(one["withheld"]) for one in _traits(cutouts)] for name, cutouts in groups.items()}
    print_table(
        ["Images", "Count", "Withheld"],
        ([name, f"{len(own):,}", f"{np.mean(own):.1%}"] for name, own in verdicts.items()),
    )


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (accuracy, altered, withheld)})
