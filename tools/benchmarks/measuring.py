"""How true the `cutout_*` columns are, on simulated galaxies; the flags; and the check against statmorph."""

import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from galindex.features.describe import describe_many
from galindex.features.morphology import Morphology
from galindex.features.pipeline import Pipeline
from galindex.features.profiles import Oval
from galindex.features.scene import Scene
from galindex.images.cutout import Cutout, Setting
from galindex.images.discovery import discover
from galindex.images.loading import read, read_array, read_bytes
from galindex.images.source import Source
from tools import truths
from tools.benchmarks.common import print_table, run_parts, shown

SNRS, RADII, KINDS = (100, 10, 3), (4, 10, 30), ("spiral", "irregular", "merger")
SEED = 1


def _flux(image: np.ndarray, **setting: Any) -> Cutout:
    pixels = np.ascontiguousarray(image[..., None], np.float32)
    return Cutout(pixels, ("r",), True, "simulated", setting=Setting(zero_point=0, **setting))


def _jpeg(image: np.ndarray) -> Cutout:
    return read_bytes(
        cv2.imencode(".jpg", np.clip(image, 0, 255).astype(np.uint8))[1].tobytes(), "", screen=False
    )


def _measured(cutout: Cutout) -> dict[str, Any]:
    [found] = describe_many([cutout], Pipeline(()), None)
    return {"radius": found.radius or np.nan, "flags": found.flags, **(found.measured or {})}


def _spread(errors: Any, digits: int) -> str:
    """The median, and half of the range that holds 68%."""
    low, median, high = np.nanpercentile(errors, (16, 50, 84))
    return f"{round(median, digits) + 0:+.{digits}f} ± {(high - low) / 2:.{digits}f}"


def limits(data: Path, scratch: Path) -> None:
    """The worst error in the half-light radius over a grid of Sérsic profiles."""
    rng, rows = np.random.default_rng(SEED), []
    for radii in (12, 8, 5, 3):
        errors, flagged = [], 0
        for index, radius, ratio in itertools.product(
            (0.5, 1, 2, 3, 4), (4, 6, 10, 15, 25, 40), (0.3, 0.6, 1)
        ):
            side = max(16, radii * radius)
            x, y = side / 2 + rng.uniform(-1, 1, 2)
            galaxy = truths.sersic(side, radius, index, ratio, rng.uniform(0, np.pi), (x, y))
            found = _measured(_flux(truths.observed(galaxy, radius, ratio, 300, rng)))
            flagged += bool(found["flags"])
            errors += [] if found["flags"] else [abs(found["radius"] / radius - 1)]
        rows.append([radii, flagged, len(errors), f"{max(errors):.1%}" if errors else ""])
    print_table(["Frame, in half-light radii", "Flagged", "Not flagged", "Their worst error"], rows)


def sizes(data: Path, scratch: Path) -> None:
    rng, rows = np.random.default_rng(SEED), []
    for snr, radius in itertools.product(SNRS, RADII):
        errors = []
        for _ in range(100):
            index, ratio, angle = (
                np.exp(rng.uniform(*np.log([0.5, 4]))),
                rng.uniform(0.3, 1),
                rng.uniform(0, np.pi),
            )
            x, y = 6 * radius + rng.uniform(-1, 1, 2)
            galaxy = truths.sersic(12 * radius, radius, index, ratio, angle, (x, y))
            found = _measured(_flux(truths.observed(galaxy, radius, ratio, snr, rng)))
            if "x" in found:
                errors.append(
                    [
                        100 * (found["radius"] / radius - 1),
                        100 * (found["petrosian_radius"] / (radius * truths.petrosian_radius(index)) - 1),
                        100 * (found["sersic_index"] / index - 1),
                        found["axis_ratio"] - ratio,
                        (found["angle"] + np.degrees(angle)) % 180 - 90 if ratio < 0.8 else np.nan,
                        found.get("mag", np.nan) + 2.5 * np.log10(2 * np.pi * ratio * radius**2 * snr),
                        found["x"] - x,
                    ]
                )
        rows.append([snr, radius, *map(_spread, np.transpose(errors), (0, 0, 0, 2, 1, 2, 2))])
    names = ["Radius, %", "Petrosian, %", "Sérsic index, %", "Axis ratio", "Angle, °", "Magnitude", "x, px"]
    print_table(["S/N", "Radius, px", *names], rows)


def shapes(data: Path, scratch: Path) -> None:
    """Against the same galaxy with 30 px of radius and hardly any noise."""
    rng = np.random.default_rng(SEED)
    errors: dict[tuple[int, int], list[Any]] = {case: [] for case in itertools.product(SNRS, RADII)}

    def statistics(galaxy: np.ndarray, radius: int, snr: float) -> np.ndarray:
        small = cv2.resize(galaxy, (14 * radius,) * 2, interpolation=cv2.INTER_AREA) * (30 / radius) ** 2
        found = _measured(_flux(truths.observed(small, radius, 0.8, snr, rng)))
        return np.array([found.get(name, np.nan) for name in Morphology._fields])

    for kind in KINDS * 30:
        truth = statistics(galaxy := truths.structured(kind, 30, rng), 30, 3000)
        for (snr, radius), found in errors.items():
            found.append(statistics(galaxy, radius, snr) - truth)
    rows = ([*case, *map(_spread, np.transpose(found), [2] * 5)] for case, found in errors.items())
    print_table(["S/N", "Radius, px", "Concentration", "Asymmetry", "Smoothness", "Gini", "M20"], rows)


def neighbours(data: Path, scratch: Path) -> None:
    """A galaxy of 4 to 7 px at S/N 50, measured at its position in a box of 200 px."""
    rng, rows = np.random.default_rng(SEED), []
    field = read(next(iter(_sources(data / "fits" / "hst" / "abell_2744_cd*")))).pixels[..., 0].astype(float)
    bumps = ndimage.gaussian_filter(field, 1.2) - ndimage.gaussian_filter(field, 3)
    noise = 1.4826 * np.median(np.abs(np.diff(field[:, ::3]))) / np.sqrt(2)
    clear = np.argwhere(ndimage.maximum_filter(bumps, 17)[100:-100, 100:-100] < 2 * noise)

    def beside(flux: float, size: float, distance: float) -> Callable[[float, float], np.ndarray]:
        def background(radius: float, own: float) -> np.ndarray:
            place = 100 + 100j + distance * radius * np.exp(2j * np.pi * rng.random())
            other = truths.sersic(
                200,
                size * radius,
                rng.choice([1, 4]),
                rng.uniform(0.6, 1),
                rng.uniform(0, np.pi),
                (place.real, place.imag),
            )
            return own * flux * other + rng.standard_normal((200, 200))

        return background

    def in_cluster(radius: float, own: float) -> np.ndarray:
        top, left = rng.choice(clear)
        return field[top : top + 200, left : left + 200] / noise

    cases = {
        "An equal galaxy, 5 radii away": beside(1, 1, 5),
        "One 30 times as bright and 4 times as large, 7 radii away": beside(30, 4, 7),
        "Anywhere around the cD galaxy of Abell 2744": in_cluster,
    }
    for name, background in cases.items():
        errors = []
        for _ in range(100):
            radius, ratio = rng.uniform(4, 7), rng.uniform(0.4, 1)
            flux = 2 * np.pi * ratio * radius**2 * 50
            galaxy = truths.sersic(
                200, radius, np.exp(rng.uniform(*np.log([0.5, 4]))), ratio, rng.uniform(0, np.pi), (100, 100)
            )
            found = _measured(_flux(flux * galaxy + background(radius, flux), target=(100, 100)))
            errors.append(
                [100 * (found["radius"] / radius - 1), found.get("mag", np.nan) + 2.5 * np.log10(flux)]
            )
        wrong = np.count_nonzero(~(np.abs(np.log2(1 + np.array(errors)[:, 0] / 100)) < 1))
        rows.append([name, *map(_spread, np.transpose(errors), (0, 2)), f"{wrong}%"])
    print_table(["Neighbour", "Radius, %", "Magnitude", "Wrong by a factor of two"], rows)


def flags(data: Path, scratch: Path) -> None:
    from matplotlib import colormaps

    rng = np.random.default_rng(SEED)
    files = [
        file
        for name in ("efigi", "gz2", "ngc", "zoo")
        for file in rng.permutation(np.array(sorted((data / name / "images").iterdir())))[:500]
    ]

    def grey() -> np.ndarray:
        return np.asarray(cv2.imread(str(files[rng.integers(len(files))]), cv2.IMREAD_GRAYSCALE))

    def noise() -> np.ndarray:
        tied = cv2.GaussianBlur(
            rng.standard_normal((rng.integers(32, 424),) * 2), (0, 0), rng.uniform(0.2, 1.5)
        )
        return tied / tied.std()

    def star() -> np.ndarray:
        sky = noise()
        return truths.star(len(sky), rng.uniform(2, 6), rng) * 10 ** rng.uniform(1.5, 4) + sky

    def mapped() -> np.ndarray:
        return colormaps[rng.choice(["viridis", "inferno", "magma", "hot", "jet"])](grey(), bytes=True)[
            ..., :3
        ].copy()

    cases: list[tuple[str, str, Callable[[], Cutout]]] = [
        ("Noise, as flux", "empty", lambda: _flux(noise())),
        ("Noise, as JPEG", "empty", lambda: _jpeg(20 + 6 * noise())),
        ("Simulated stars 2 to 6 px wide, as flux", "star", lambda: _flux(star())),
        ("The same, as JPEG", "star", lambda: _jpeg(12 + 40 * np.arcsinh(star() / 10))),
        ("Negatives of real galaxies", "negative", lambda: _jpeg(255 - grey())),
        ("Real galaxies in five colour maps", "false-colour", lambda: read_array(mapped())),
        ("The same, as JPEG", "false-colour", lambda: _jpeg(mapped()[..., ::-1])),
    ]
    real = [_measured(read_bytes(file.read_bytes(), ""))["flags"] for file in files]
    rows = (
        [
            name,
            f"`{flag}`",
            f"{np.mean([flag in _measured(make())['flags'] for _ in range(200)]):.1%}",
            sum(flag in found for found in real),
        ]
        for name, flag, make in cases
    )
    print_table(["200 of", "Flag", "Flagged", f"Of {len(real):,} real galaxies"], rows)


def lobes(data: Path, scratch: Path) -> None:
    """How often the ellipse holds both hot spots of a simulated radio double."""
    rng = np.random.default_rng(SEED)
    sources = [truths.radio_source("double", rng) for _ in range(200)]
    forms: dict[str, Callable[[np.ndarray], Cutout]] = {
        "A picture clipped at 3σ": lambda image: read_array(
            (255 * image * (image > 3) / image.max()).astype(np.uint8)
        ),
        "FITS in Jy/beam": lambda image: _flux(image, is_radio=True),
        "A picture with its noise": lambda image: read_array(
            (255 * (image + 6) / (image.max() + 6)).astype(np.uint8)
        ),
    }

    def is_framed(cutout: Cutout, ends: np.ndarray, steps: int) -> bool:
        scene = Scene(cutout, Pipeline((), steps=steps))
        found, (rows, columns) = scene.frame.ellipse, scene.window
        oval = Oval(found.x + columns.start, found.y + rows.start, found.axis_ratio, found.angle)
        return bool((oval.radii(ends.real, ends.imag) < 1.15 * found.radius).all())

    rows = (
        [
            name,
            *(
                f"{np.mean([is_framed(form(image), ends, steps) for image, ends in sources]):.0%}"
                for steps in (1, 2)
            ),
        ]
        for name, form in forms.items()
    )
    print_table(["Form", "Steps 1", "Steps 2"], rows)


def _sources(*paths: Path) -> Iterator[Source]:
    return (source for source in discover(paths) if isinstance(source, Source))


def statmorph(data: Path, scratch: Path) -> None:
    """Both on one core, in turns. Needs the `benchmark` dependency group."""
    from statmorph import source_morphology

    from galindex.parallel.host import own_process

    own_process()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(SEED)

    def simulated(kind: str) -> np.ndarray:
        radius, snr = np.exp(rng.uniform(np.log([4, 5]), np.log([40, 100])))
        return truths.observed(truths.structured(kind, radius, rng), radius, 0.8, snr, rng)

    real = [
        read(source).pixels[..., 0].astype(float)
        for source in _sources(data / "fits" / "kids", data / "fits" / "sdss" / "G*")
    ]
    sets = {
        "300 simulated spirals, irregulars and mergers": [simulated(kind) for kind in KINDS * 100],
        "20 smooth KiDS and SDSS galaxies": [
            image / (1.4826 * np.median(np.abs(image - np.median(image)))) for image in real
        ],
    }
    describe_many([*map(_flux, itertools.chain(*sets.values()))], Pipeline(()), None)  # loads the kernels
    rows = []
    for name, images in sets.items():
        ours, theirs, times = [], [], np.zeros(2)
        for first in range(0, len(images), 10):
            cutouts, started = [*map(_flux, images[first : first + 10])], time.perf_counter()
            ours += [found.measured or {} for found in describe_many(cutouts, Pipeline(()), None)]
            times[0] += time.perf_counter() - started
            for image in images[first : first + 10]:
                regions = ndimage.label(ndimage.gaussian_filter(image := image[::-1], 2) > 0.5)[0]
                outline, started = (
                    regions == regions[len(image) // 2, image.shape[1] // 2],
                    time.perf_counter(),
                )
                with warnings.catch_warnings(action="ignore"):
                    theirs += source_morphology(
                        image,
                        outline.astype(int),
                        mask=(regions > 0) & ~outline,
                        weightmap=np.ones_like(image),
                    )
                times[1] += time.perf_counter() - started
        cells = []
        for field in Morphology._fields:
            pairs = np.array(
                [
                    (one.get(field, -99), getattr(other, field))
                    for one, other in zip(ours, theirs, strict=True)
                ]
            )
            mine, other = pairs[(pairs > -99).all(axis=1)].T  # statmorph's mark of failure
            cells.append(f"{np.corrcoef(mine, other)[0, 1]:.2f} ({other.min():.2f} to {other.max():.2f})")
        rows.append(
            [name, *cells, *(shown(total / len(images)) for total in times), f"{times[1] / times[0]:.0f}"]
        )
    print_table(
        [
            "Galaxies",
            "Concentration",
            "Asymmetry",
            "Smoothness",
            "Gini",
            "M20",
            "Our time",
            "statmorph's",
            "Ratio",
        ],
        rows,
    )


if __name__ == "__main__":
    run_parts(
        __doc__,
        {part.__name__: part for part in (limits, sizes, shapes, neighbours, flags, lobes, statmorph)},
    )
