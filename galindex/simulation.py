"""Simulated galaxies that resemble SDSS cutouts, for the demo and the tests.

A galaxy is old stars and young stars seen through dust. The recipes imitate the look of each type and
overlap at their edges, as real types do; they are not physical models.
"""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from galindex.errors import GalindexError

TYPES = ("elliptical", "spiral", "edge-on spiral", "irregular")
_NEIGHBOURS = {
    "elliptical": ("spiral", "edge-on spiral"),
    "spiral": ("elliptical", "irregular"),
    "edge-on spiral": ("elliptical",),
    "irregular": ("spiral",),
}

# Colours are the relative flux in g, r and i.
_OLD_STARS = np.array([0.76, 1.0, 1.22], np.float32)
_YOUNG_STARS = np.array([1.42, 0.90, 0.70], np.float32)
_EXTINCTION = np.array([1.35, 1.0, 0.72], np.float32)
_REDDENING = np.array([-1.0, 0.0, 1.0], np.float32)

_SOFTENING = 0.22  # The stretch is linear below this flux and logarithmic above it.
_WHITE = 24.0


class _Light(NamedTuple):
    old: np.ndarray
    young: np.ndarray | float = 0.0
    optical_depth: np.ndarray | float = 0.0


def simulate_flux(kind: str, rng: np.random.Generator, size: int = 128, blend: float = 0.0) -> np.ndarray:
    """One galaxy as sky-subtracted linear flux: float32, (size, size, 3), bluest band first.

    `blend` is how far it lies towards a neighbouring type. At 0.5 it is as much the one as the other.
    """
    if kind not in _RECIPES:
        raise GalindexError(f"Cannot simulate a galaxy of type {kind!r}. Choose from: {', '.join(TYPES)}.")
    x, y = _galaxy_frame(rng, size)
    light = _RECIPES[kind](x, y, rng)
    if blend:
        other = _RECIPES[str(rng.choice(_NEIGHBOURS[kind]))](x, y, rng)
        light = _Light._make(
            ours + blend * (theirs - ours) for ours, theirs in zip(light, other, strict=True)
        )
    old, young, optical_depth = light
    colour = np.exp(rng.normal(0, 0.05) * _REDDENING) * rng.lognormal(0, 0.25)
    bands = [
        (old * _OLD_STARS[band] + young * _YOUNG_STARS[band])
        * np.exp(-optical_depth * _EXTINCTION[band])
        * colour[band]
        for band in range(3)
    ]
    flux = np.dstack(bands).astype(np.float32)
    _add_foreground_stars(flux, rng)
    return _observe(flux, rng)


def simulate_picture(kind: str, rng: np.random.Generator, size: int = 128, blend: float = 0.0) -> np.ndarray:
    """The galaxy of `simulate_flux` as uint8 BGR, in an asinh stretch that keeps each pixel's hue."""
    flux = simulate_flux(kind, rng, size, blend)
    intensity = np.maximum(sum(cv2.split(flux)) / 3, 1e-6)
    gain = np.arcsinh(intensity / _SOFTENING) / np.arcsinh(_WHITE / _SOFTENING) / intensity
    return np.clip(255 * flux * gain[..., None] + 4, 0, 255).astype(np.uint8)


def write_survey(
    folder: Path, count: int, *, seed: int = 0, size: int = 128, prefix: str = "sim", borderline: bool = False
) -> Path:
    """Write `images/<prefix>0000.jpg`... and `labels.csv`, with the types in rotation; return the folder.

    With `borderline` the types run into one another, as real ones do.
    """
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    with open(folder / "labels.csv", "w", newline="", encoding="utf-8") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(["id", "label", "ra", "dec", "redshift"])
        for number in range(count):
            name, kind = f"{prefix}{number:04d}", TYPES[number % len(TYPES)]
            picture = simulate_picture(kind, rng, size, rng.uniform(0, 0.5) if borderline else 0)
            _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 92])
            (folder / "images" / f"{name}.jpg").write_bytes(jpeg.tobytes())
            ra, dec, redshift = rng.uniform([120, -10, 0.005], [240, 60, 0.08])
            table.writerow([name, kind, f"{ra:.5f}", f"{dec:.5f}", f"{redshift:.4f}"])
    return folder


def _galaxy_frame(rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's offset along the major and minor axes, in units of the galaxy's visible radius."""
    steps = np.linspace(-1, 1, size, dtype=np.float32)
    radius, angle = rng.uniform(0.48, 0.8), rng.uniform(0, 2 * np.pi)
    across, down = steps[None, :] - rng.normal(0, 0.01), steps[:, None] - rng.normal(0, 0.01)
    cos, sin = float(np.cos(angle) / radius), float(np.sin(angle) / radius)
    return across * cos + down * sin, down * cos - across * sin


def _radius(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # The small core keeps cusps and logarithms finite at the central pixel.
    return np.sqrt(x * x + y * y + 1e-4)


def _sersic(radius: np.ndarray, half_light_radius: float, index: float) -> np.ndarray:
    """A Sérsic profile that is 1 at the half-light radius."""
    return np.exp(-(2 * index - 1 / 3) * ((radius / half_light_radius) ** (1 / index) - 1))


def _bell(offset: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * (offset / width) ** 2)


def _clouds(like: np.ndarray, cells: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit variance, with `cells` patches across the frame."""
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(coarse, like.shape, interpolation=cv2.INTER_CUBIC)


def _clumps(density: np.ndarray, count: int, flux: float, rng: np.random.Generator) -> np.ndarray:
    """Star-forming knots, scattered in proportion to `density`."""
    total = np.cumsum(density, dtype=np.float64)
    knots = np.zeros(density.shape, np.float32)
    knots.flat[np.searchsorted(total, rng.random(count) * total[-1])] = rng.lognormal(0, 0.7, count)
    scale = len(density) / 128
    return cv2.GaussianBlur(knots, (0, 0), 0.7 * scale) * flux * scale**2


def _elliptical(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> _Light:
    radius = _radius(x, y / rng.uniform(0.5, 1))
    old = rng.uniform(0.6, 1.1) * _sersic(radius, rng.uniform(0.3, 0.5), rng.uniform(2.2, 4.2))
    if rng.random() < 0.2:  # A faint disc makes it nearly a lenticular.
        old += 0.4 * _sersic(_radius(x, y / rng.uniform(0.3, 0.7)), 0.45, 1)
    return _Light(old * _bell(radius, 1.2))


def _spiral(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> _Light:
    lateness = rng.random()  # From Sa, with a large bulge and tight smooth arms, to Sd.
    flattening = rng.uniform(0.38, 1)
    radius, azimuth = _radius(x, y / flattening), np.arctan2(y / flattening, x) + rng.uniform(0, np.pi)
    barred = rng.random() < 0.45
    arm_start = rng.uniform(0.22, 0.36) if barred else rng.uniform(0.08, 0.16)

    pitch = np.radians(11 + 16 * lateness + rng.normal(0, 2))
    winding = float(rng.choice([-1, 1]) / np.tan(pitch))
    arm_count = 2 if barred else int(rng.choice([2, 2, 3, 4]))
    phase = arm_count * (azimuth - winding * np.log((radius + 0.1) / (arm_start + 0.1)))
    phase += (0.2 + 0.4 * lateness) * _clouds(x, 12, rng)
    beyond_start = 0.5 + 0.5 * np.tanh((radius - arm_start) / 0.06)
    arms = beyond_start * np.exp(1.6 * (np.cos(phase) - 1))
    if rng.random() < 0.2:
        arms += 0.7 * _bell(radius - max(arm_start, 0.3), 0.045)

    disc = _sersic(radius, rng.uniform(0.45, 0.6), 1) * np.exp(-((radius / 1.1) ** 6))
    bulge = _sersic(_radius(x, y / (0.5 + flattening / 2)), 0.15 - 0.08 * lateness, 2 - lateness)
    old = disc * (0.55 - 0.3 * lateness) * (1 + 0.6 * arms) + (2.2 - 1.3 * lateness) * bulge
    if barred:
        bar_length = np.exp(-((radius * np.cos(azimuth) / arm_start) ** 4))
        old += rng.uniform(0.8, 1.8) * bar_length * _bell(radius * np.sin(azimuth), 0.05)

    nurseries = np.sqrt(disc) * (0.2 * beyond_start + rng.uniform(0.35, 1.2) * arms)
    young = (0.35 + 0.5 * lateness) * nurseries * np.exp(0.25 * _clouds(x, 40, rng))
    young += _clumps(nurseries * arms, int(8 + 50 * lateness), 1.8, rng)
    lanes = beyond_start * np.exp(3 * (np.cos(phase + 1.1 * float(np.sign(winding))) - 1))
    return _Light(old, young, rng.uniform(0.1, 0.5) * lanes * np.exp(0.5 * _clouds(x, 30, rng) - radius))


def _edge_on_spiral(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> _Light:
    lateness, thickness = rng.random(), rng.uniform(0.09, 0.24)
    height = y - rng.normal(0, 0.025) * x**3  # Many discs are warped at their ends.
    radius = _radius(x, height / thickness)
    disc = _sersic(radius, rng.uniform(0.55, 0.75), 0.9) * np.exp(-((np.abs(x) / 1.3) ** 6))
    bulge = _sersic(_radius(x, y / rng.uniform(0.45, 0.7)), 0.2 - 0.1 * lateness, 1.6)
    old = (1.3 - 0.8 * lateness) * disc + 1.8 * (1 - lateness) * bulge
    nurseries = np.sqrt(disc) * _bell(height, 0.45 * thickness)
    young = (0.15 + 0.7 * lateness) * nurseries * np.exp(0.25 * _clouds(x, 32, rng))
    young += _clumps(nurseries, int(14 * lateness), 1.8, rng)
    lane = _bell(height - rng.normal(0, 0.2) * thickness * _bell(x, 0.7), 0.022) * _bell(x, 0.6)
    return _Light(old, young, rng.uniform(0.1, 1.6) * lane * np.exp(0.3 * _clouds(x, 30, rng)))


def _irregular(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> _Light:
    distortion = rng.uniform(0.04, 0.13)
    x, y = x + distortion * _clouds(x, 7, rng), y + distortion * _clouds(x, 7, rng)
    radius = _radius(x, y / rng.uniform(0.4, 0.95))
    body = rng.uniform(0.25, 0.6) * _sersic(radius, rng.uniform(0.35, 0.55), rng.uniform(0.5, 1))
    nurseries = body * np.exp(0.35 * _clouds(x, 14, rng) + 0.2 * _clouds(x, 36, rng))
    knots = _clumps(nurseries * radius, int(rng.integers(5, 28)), 3.5, rng)
    return _Light(rng.uniform(0.3, 0.7) * body, 0.7 * nurseries + knots)


_RECIPES: dict[str, Callable[[np.ndarray, np.ndarray, np.random.Generator], _Light]] = dict(
    zip(TYPES, (_elliptical, _spiral, _edge_on_spiral, _irregular), strict=True)
)


def _add_foreground_stars(flux: np.ndarray, rng: np.random.Generator) -> None:
    count = rng.poisson(6)
    rows, columns = rng.integers(len(flux), size=(2, count))
    brightness = np.minimum(1.5 * (1 + rng.pareto(0.8, (count, 1))), 150)
    flux[rows, columns] += brightness * np.exp(rng.normal(0.25, 0.3, (count, 1)) * _REDDENING)


def _observe(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur by the seeing, which has a core and wings, and add the noise of sky and source."""
    seeing = rng.uniform(0.6, 1.05)
    core, wings = (cv2.GaussianBlur(flux, (0, 0), width) for width in (seeing, 2.5 * seeing))
    seen = 0.85 * core + 0.15 * wings
    # Resampling onto the cutout's grid correlates the noise of neighbouring pixels.
    noise = cv2.GaussianBlur(rng.standard_normal(flux.shape, dtype=np.float32), (3, 3), 0.55)
    return seen + noise * rng.uniform(0.035, 0.08) * np.sqrt(1 + 1.5 * seen)
