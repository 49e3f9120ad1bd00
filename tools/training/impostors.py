"""What is no optical galaxy, and simulated galaxies, so that being simulated is no sign of it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from galindex.images.cutout import Cutout
from galindex.simulation import TYPES, simulate_flux, simulate_picture
from tools.training.copies import SKY_NOISE, flux_of, noise, picture_of, rendered, reobserved, with_stars
from tools.training.galaxies import Image
from tools.training.renderings import as_linear, as_picture, in_grey, plain
from tools.truths import radio_source, sersic, star, structured

Maker = Callable[[Path, list[Image], np.random.Generator], Cutout]
TRAINING_PHOTOGRAPHS = 700  # the last three of the ten classes are for the test


def radio(data: Path, images: list[Image], rng: np.random.Generator) -> Cutout:
    """Simulated, and shown as radio catalogues are: often cut at a few sigma, and always in one band."""
    side, beam = 150, rng.uniform(1.0, 2.4)
    kind = rng.choice(["double", "jets", "bent", "lobes", "compact"], p=(0.12, 0.1, 0.1, 0.5, 0.18))
    if kind in ("lobes", "compact"):
        sky = (
            _lobes(side, rng) if kind == "lobes" else _blob(side, np.zeros(2), rng.uniform(0.5, 2.5, 2), rng)
        )
        for _ in range(rng.poisson(0.5)):
            sky += (
                _blob(side, rng.uniform(-70, 70, 2), np.full(2, 0.5), rng) * rng.lognormal(0, 1) * sky.max()
            )
        sky = cv2.GaussianBlur(sky, (0, 0), beam, sigmaY=beam * rng.uniform(1, 1.3))
        grain = cv2.GaussianBlur(rng.standard_normal((side, side)), (0, 0), beam * rng.uniform(0.55, 1))
        sky = sky / sky.max() * 10 ** rng.uniform(0.9, 2.9) + grain / grain.std()
    else:
        sky = radio_source(kind, rng, side)[0]
    margin = rng.integers(0, 45)
    sky = sky[margin : side - margin, margin : side - margin].astype(np.float32)
    if rng.random() < 0.3:
        sky = cv2.resize(sky, (int(rng.integers(64, 256)),) * 2, interpolation=cv2.INTER_CUBIC)
    if is_cut := rng.random() < 0.6:
        level = rng.uniform(2.5, 5)
        sky = np.where(sky > level, sky - level * rng.integers(2), 0).astype(np.float32)
    if rng.random() < 0.2:
        return as_linear(sky)
    if rng.random() < (0.7 if is_cut else 0.4):
        return as_picture(255 * (sky - sky.min()) / max(np.ptp(sky), 1e-6), rng)
    return as_picture(plain(sky[..., None], rng), rng)


def photograph(data: Path, images: list[Image], rng: np.random.Generator) -> Cutout:
    picture = np.asarray(cv2.imread(str(photographs(data)[rng.integers(TRAINING_PHOTOGRAPHS)])))
    height, width = (round(side * rng.uniform(0.3, 1)) for side in picture.shape[:2])
    top, left = rng.integers(len(picture) - height + 1), rng.integers(picture.shape[1] - width + 1)
    picture = np.rot90(picture[top : top + height, left : left + width], int(rng.integers(4))).astype(
        np.float32
    )
    picture = 255 * (picture[..., rng.permutation(3)] / 255) ** np.float32(rng.lognormal(0.2, 0.4))
    if rng.random() < 0.3:  # a lit thing on a dark ground
        rows, columns = (np.linspace(-1, 1, side) / rng.uniform(0.4, 0.9) for side in picture.shape[:2])
        picture *= np.clip(8 * (1 - np.hypot(rows[:, None], columns)), 0.05, 1)[..., None]
    picture = cv2.resize(
        picture, None, fx=(zoom := rng.uniform(0.5, 1)), fy=zoom, interpolation=cv2.INTER_AREA
    )
    return as_picture(in_grey(picture, rng) if rng.random() < 0.25 else picture, rng)


@cache
def photographs(data: Path) -> list[Path]:
    return sorted((data / "corel").rglob("*.jpg"), key=lambda path: (len(path.stem), path.stem))


def simulated_star(data: Path, images: list[Image], rng: np.random.Generator) -> Cutout:
    side, width = int(rng.integers(40, 170)), rng.uniform(1.8, 6)
    peak, wings = 10 ** rng.uniform(0.7, 4.3), 10 ** rng.uniform(-4, -2)
    light = star(side, width, rng)
    if rng.random() < 0.3:
        light = np.exp(-np.square(_offsets(side)).sum(axis=0) * 4 * np.log(2) / width**2)
    elif rng.random() < 0.6:
        light += wings * star(side, 4 * width, rng)
    if peak > 500 and rng.random() < 0.5:
        spikes = np.abs(_turned(_offsets(side), rng))
        light += (
            wings * np.exp(-((spikes.min(axis=0) / width * 2) ** 2)) / (1 + spikes.max(axis=0) / width / 2)
        )
    colour = np.exp(rng.normal(0.3, 0.35) * np.array([-1.3, 0, 0.8]))
    flux = np.minimum(peak * light[..., None] * colour, 10 ** rng.uniform(3, 4.5)).astype(np.float32)
    flux = with_stars(flux, rng.poisson(1.5), width, rng)
    return rendered(flux + noise(flux.shape, rng) * np.float32(SKY_NOISE * rng.uniform(0.3, 1.5)), rng)


def real_star(data: Path, images: list[Image], rng: np.random.Generator) -> Cutout:
    while not (place := _star_in((image := images[rng.integers(len(images))]).path)):
        pass
    (x, y), picture, reach = place, picture_of(image), int(rng.integers(20, 48))
    picture = picture[y - reach : y + reach + 1, x - reach : x + reach + 1].astype(np.float32)
    if rng.random() < 0.4:
        picture = cv2.resize(
            picture, None, fx=(zoom := rng.uniform(0.6, 2)), fy=zoom, interpolation=cv2.INTER_CUBIC
        )
    return (
        as_picture(picture, rng)
        if rng.random() < 0.5
        else rendered(reobserved(flux_of(image, picture, rng), rng), rng)
    )


@cache
def _star_in(wide_frame: Path) -> tuple[int, int] | None:
    """The brightest thing away from the galaxy, if it is as sharp as only a star is, or saturated."""
    light = cv2.GaussianBlur(
        np.asarray(cv2.imread(str(wide_frame))).mean(axis=2, dtype=np.float32), (0, 0), 1.0
    )
    light -= np.median(light[::4, ::4])
    light[130:-130, 130:-130] = 0
    inner = light[48:-48, 48:-48]
    y, x = (int(at) + 48 for at in np.unravel_index(inner.argmax(), inner.shape))
    around = light[y - 15 : y + 16, x - 15 : x + 16]
    top, foot = (np.count_nonzero(around > share * light[y, x]) for share in (0.6, 0.15))
    return (x, y) if light[y, x] > 100 and top > 0.22 * foot and (foot < 200 or light[y, x] > 190) else None


def blank(data: Path, images: list[Image], rng: np.random.Generator) -> Cutout:
    side = int(rng.integers(32, 170))
    shape = (side, side, int(rng.choice([1, 3])))
    kind = rng.integers(4)
    if kind == 0:
        return as_picture(rng.uniform(0, 255, shape), rng)
    if kind == 1:
        return rendered(noise((side, side, 3), rng) * np.float32(SKY_NOISE * rng.lognormal(0, 0.7)), rng)
    grain = cv2.GaussianBlur(noise(shape, rng), (0, 0), rng.uniform(0.3, 2.5)).reshape(shape)
    grain = grain / grain.std()
    return (
        as_linear(grain) if kind == 2 else as_picture(rng.uniform(0, 130) + rng.uniform(2, 40) * grain, rng)
    )


def simulated_galaxy(data: Path, images: list[Image], rng: np.random.Generator) -> Cutout:
    if rng.random() < 0.45:
        kind, side = TYPES[rng.integers(len(TYPES))], int(rng.integers(48, 160))
        if rng.random() < 0.3:
            return as_picture(simulate_picture(kind, rng, side), rng)
        flux = simulate_flux(kind, rng, side)
        return (
            as_linear(flux[..., rng.integers(2) :: 2 - rng.integers(2)][..., :1])
            if rng.random() < 0.3
            else rendered(4 * flux, rng)
        )
    radius = np.exp(rng.uniform(np.log(4), np.log(14)))
    if rng.random() < 0.5:
        light = structured(rng.choice(["spiral", "irregular", "merger"]), radius, rng)
    else:
        shape = rng.uniform((0.7, 0.2, 0), (4.5, 1, np.pi))
        light = cv2.GaussianBlur(sersic(int(radius * rng.uniform(7, 14)), radius, *shape), (0, 0), 0.8)
    colour = np.exp(rng.normal(0.35, 0.2) * np.array([-1.6, 0, 0.8]))
    flux = (light[..., None] * colour * radius**2 * 10 ** rng.uniform(1, 2.4)).astype(np.float32)
    flux += noise(flux.shape, rng) * np.float32(SKY_NOISE * 10 ** rng.uniform(-1, 0.2))
    return as_linear(flux[..., 1]) if rng.random() < 0.3 else rendered(flux, rng)


# Each maker, with what it makes and how many are trained on.
MAKERS: dict[Maker, tuple[str, int]] = {
    radio: ("radio", 14_000),
    photograph: ("photograph", 4000),
    simulated_star: ("star", 4000),
    real_star: ("star", 3000),
    blank: ("noise", 2000),
    simulated_galaxy: ("galaxy", 5000),
}


def _offsets(side: int) -> np.ndarray:
    return np.indices((side, side)) - (side - 1) / 2


def _turned(offsets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    turned = (offsets[0] + 1j * offsets[1]) * np.exp(2j * np.pi * rng.random())
    return np.array([turned.real, turned.imag])


def _blob(side: int, centre: np.ndarray, widths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    along, across = _turned(_offsets(side) - centre[::-1, None, None], rng)
    return np.exp(-0.5 * ((along / widths[0]) ** 2 + (across / widths[1]) ** 2))


def _lobes(side: int, rng: np.random.Generator) -> np.ndarray:
    """One or two wandering jets that widen into patchy lobes, with or without hot spots and a core."""
    size, direction = np.exp(rng.uniform(np.log(4), np.log(45))), np.exp(2j * np.pi * rng.random())
    bend, fading, opening = (
        rng.normal(0, 0.25) * rng.choice([1, 4]),
        rng.uniform(-4, 5),
        rng.uniform(0.03, 0.3),
    )
    along, sky = np.linspace(0.02, 1, 600), np.zeros((side, side))
    for sense in (1, -1)[: 1 + (rng.random() < 0.85)]:
        turning = sense * bend * along + np.cumsum(rng.normal(0, 0.02, len(along)))
        path = np.cumsum(np.exp(1j * turning)) / len(along) * sense * direction * size * rng.uniform(0.6, 1.1)
        spread = opening * size * (along if fading < 0 else 1.1 - along)
        points = path + spread * (rng.standard_normal(len(along)) + 1j * rng.standard_normal(len(along)))
        weights = np.exp(fading * along)
        weights *= rng.lognormal(0, 0.5) / weights.sum()
        points[-1], weights[-1] = path[-1], (fading > 0) * rng.exponential(0.2)
        columns, rows = (
            np.clip(np.round(part + side / 2), 0, side - 1).astype(int) for part in (points.real, points.imag)
        )
        np.add.at(sky, (rows, columns), weights)
    sky[side // 2, side // 2] += rng.exponential(0.2) * (rng.random() < 0.6)
    return sky
