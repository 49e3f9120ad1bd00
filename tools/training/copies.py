"""Altered copies of a real galaxy: as another survey, another rendering or a FITS file would show it."""

import math
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from galindex.images.cutout import Cutout
from tools.training.galaxies import Image
from tools.training.renderings import (
    EFIGI_GAINS,
    RENDERINGS,
    SKYSERVER_GAINS,
    as_flux,
    as_linear,
    as_picture,
    in_grey,
)
from tools.truths import star

MILD_SHARE, LINEAR_SHARE, GREY_SHARE = 0.36, 0.14, 0.17
RENDERING_SHARES = (0.38, 0.3, 0.14, 0.05, 0.04, 0.09)
LARGEST_SIDE = 176
SKY_NOISE = 0.11  # of SDSS's pictures, as flux


def picture_of(image: Image) -> np.ndarray:
    return _decoded(image.path)


def flux_of(image: Image, picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return as_flux(picture, EFIGI_GAINS if image.survey == "efigi" else SKYSERVER_GAINS, rng.uniform(46, 66))


def altered(image: Image, rng: np.random.Generator, companion: Image | None = None) -> Cutout:
    """With a `companion`, that galaxy is laid beside this one, as in a merger."""
    is_mild = rng.random() < MILD_SHARE
    picture = reframed(picture_of(image), rng, is_mild=is_mild)
    if is_mild and not companion:
        tint = (rng.lognormal(0, 0.12) * rng.lognormal(0, 0.04, 3)).astype(np.float32)
        toned = 255 * tint * (picture / 255) ** np.float32(rng.lognormal(0, 0.1))
        return as_picture(toned + noise(picture.shape, rng) * np.float32(rng.uniform(0, 3)), rng)
    flux = flux_of(image, picture, rng)
    if companion:
        flux = flux + _beside(flux, flux_of(companion, picture_of(companion), rng), rng)
    return rendered(reobserved(flux, rng), rng)


def reframed(picture: np.ndarray, rng: np.random.Generator, *, is_mild: bool) -> np.ndarray:
    """Turned, cropped or widened, and with more or fewer pixels, so that no set keeps its own framing."""
    side = len(picture)
    if side > 2 * LARGEST_SIDE and rng.random() < 0.7:
        picture = picture[side // 5 : -side // 5, side // 5 : -side // 5]
        side = len(picture)
    kept = round(side * (rng.uniform(0.88, 1.05) if is_mild else rng.uniform(0.72, 1.1)))
    turn = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), rng.uniform(0, 360), 1)
    turn[:, 2] = turn[:, 2] + (kept - side) / 2 + rng.normal(0, 0.006 * side, 2)
    turned = cv2.warpAffine(picture, turn, (kept, kept), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    fewest = 0.8 * min(kept, 128) if is_mild else 48 if side < 128 else 64
    pixels = round(np.exp(rng.uniform(np.log(fewest), np.log(min(2 * kept, LARGEST_SIDE)))))
    method = cv2.INTER_AREA if pixels < 0.8 * kept else cv2.INTER_CUBIC
    return cv2.resize(turned, (pixels, pixels), interpolation=method).astype(np.float32)


def reobserved(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With other stars, seeing, depth and filters, and perhaps more sky around it."""
    side = len(flux)
    if rng.random() < 0.55:  # a deeper survey: the faint parts lose their noise, and get a little back below
        smooth = cv2.GaussianBlur(flux, (0, 0), side / 80)
        kept = np.clip(smooth[..., 1:2] / (25 * SKY_NOISE), 0, 1)
        flux, added = smooth + kept * (flux - smooth), rng.uniform(0.15, 0.6)
    else:
        added = np.exp(rng.uniform(-1.5, 1.0))
    if rng.random() < 0.3 and side < 128:
        flux = _widened(flux, round(side * rng.uniform(0.1, 0.5)), rng)
    flux = with_stars(flux, rng.poisson(1.0), side / 60, rng)
    if rng.random() < 0.3:
        flux = cv2.GaussianBlur(flux, (0, 0), side * rng.uniform(0.003, 0.012))
    elif rng.random() < 0.3:
        detail = flux - cv2.GaussianBlur(flux, (0, 0), side / 100)
        flux = flux + np.float32(rng.uniform(0.3, 1)) * np.maximum(detail, -np.abs(flux) / 4)
    reddening = rng.normal(0, 0.14) * np.array([-1, 0, 0.6])
    filters = np.exp(reddening + rng.normal(0, 0.04, 3) + rng.normal(-0.2, 0.35)).astype(np.float32)
    return flux * filters + noise(flux.shape, rng) * np.float32(added * SKY_NOISE)


def rendered(flux: np.ndarray, rng: np.random.Generator) -> Cutout:
    if rng.random() < LINEAR_SHARE:
        return as_linear(flux if rng.random() < 0.45 else flux[..., rng.choice(3, p=(0.2, 0.5, 0.3))])
    picture = [*RENDERINGS.values()][rng.choice(len(RENDERINGS), p=RENDERING_SHARES)](flux, rng)
    return as_picture(in_grey(picture, rng) if rng.random() < GREY_SHARE else picture, rng)


def noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Of unit variance. Half of the time neighbouring pixels are tied, as resampling ties them."""
    start = rng.integers(len(_draws()) // 2)
    white = _draws()[start : start + math.prod(shape)].reshape(shape)
    if rng.random() < 0.5:
        return white
    tied = cv2.GaussianBlur(white, (0, 0), rng.uniform(0.4, 0.9)).reshape(shape)
    return tied / tied.std()


def with_stars(flux: np.ndarray, count: int, width: float, rng: np.random.Generator) -> np.ndarray:
    reach = min(12, len(flux) // 4)
    for x, y in rng.integers(0, len(flux) - 2 * reach, (count, 2)):
        colour = np.exp(rng.normal(0, 2) + 2.5 + rng.normal(0.3, 0.35) * np.array([-1.3, 0, 0.8]))
        shape = star(2 * reach, max(width, 1.3), rng)
        flux[y : y + 2 * reach, x : x + 2 * reach] += (shape - shape[0].max()).clip(0)[..., None] * colour
    return flux


@lru_cache(4)
def _decoded(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path)))


@cache
def _draws() -> np.ndarray:
    """Drawing afresh for each copy would take a fifth of the time."""
    return np.random.default_rng(0).standard_normal(1 << 23, dtype=np.float32)


def _widened(flux: np.ndarray, margin: int, rng: np.random.Generator) -> np.ndarray:
    """Fade into a sky as grainy as the frame's own."""
    side = len(flux)
    fading = np.minimum(1, 5 * (1 - np.abs(np.linspace(-1, 1, side, dtype=np.float32))))
    window = np.pad(np.outer(fading, fading), margin)[..., None]
    grain = cv2.GaussianBlur(noise((len(window), len(window), 3), rng), (0, 0), side / 100)
    scatter = np.median(np.abs(flux[[2, -3], 4:] - flux[[2, -3], :-4]), axis=(0, 1))
    padded = np.pad(flux, [(margin, margin)] * 2 + [(0, 0)])
    return padded * window + grain * (scatter / grain.std()) * np.sqrt(1 - window**2)


def _beside(flux: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`other`, a little smaller than the galaxy of `flux` and touching it."""
    side, middle = len(flux), (len(other) - 1) / 2
    taper = np.exp(-((np.linspace(-1, 1, len(other), dtype=np.float32) / 0.55) ** 6))
    turn = cv2.getRotationMatrix2D(
        (middle, middle), rng.uniform(0, 360), side / len(other) * rng.uniform(0.5, 1)
    )
    offset = side * rng.uniform(0.06, 0.2) * np.exp(2j * np.pi * rng.random())
    turn[:, 2] += (side - 1) / 2 - middle + np.array([offset.real, offset.imag])
    return cv2.warpAffine(other * np.outer(taper, taper)[..., None], turn, (side, side))
