"""Simulated images in linear flux whose sizes, shapes and fluxes are known."""

import cv2
import numpy as np
from scipy.special import gamma, gammainc, gammaincinv

FINE, CORE = 15, 6  # pixels within CORE of the centre are integrated on a grid so much finer


def sersic(
    side: int,
    radius: float,
    index: float = 1.0,
    axis_ratio: float = 1.0,
    angle: float = 0.0,
    centre: tuple[float, float] | None = None,
) -> np.ndarray:
    """With a total flux of 1, some of it beyond the frame. `angle` turns from the columns to the rows."""
    x, y = centre or ((side - 1) / 2,) * 2
    steepness = gammaincinv(2 * index, 0.5)

    def light(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        turned = (columns - x + 1j * (rows[:, None] - y)) * np.exp(-1j * angle)
        scaled = np.maximum(np.hypot(turned.real, turned.imag / axis_ratio), 0.02) / radius
        return np.exp(-steepness * scaled ** (1 / index))

    image = light(np.arange(side), np.arange(side))
    across, down = (np.arange(max(0, int(at) - CORE), min(side, int(at) + CORE + 2)) for at in (x, y))
    within = (np.arange(FINE) - FINE // 2) / FINE
    fine = light(np.add.outer(across, within).ravel(), np.add.outer(down, within).ravel())
    image[np.ix_(down, across)] = fine.reshape(len(down), FINE, len(across), FINE).mean(axis=(1, 3))
    return image * steepness ** (2 * index) / (np.pi * axis_ratio * radius**2 * gamma(2 * index + 1))


def petrosian_radius(index: float) -> float:
    """Of a Sérsic profile, in half-light radii."""
    radii = np.linspace(0.5, 3, 1000)
    depth = gammaincinv(2 * index, 0.5) * radii ** (1 / index)
    ratio = np.exp(-depth) * depth ** (2 * index) / (gamma(2 * index + 1) * gammainc(2 * index, depth))
    return float(np.interp(-0.2, -ratio, radii))


def observed(
    galaxy: np.ndarray, radius: float, axis_ratio: float, snr: float, rng: np.random.Generator
) -> np.ndarray:
    """A galaxy of flux 1, in units of the noise that gives it a mean `snr` within its half-light radius."""
    return galaxy * 2 * np.pi * axis_ratio * radius**2 * snr + rng.standard_normal(galaxy.shape)


def structured(kind: str, radius: float, rng: np.random.Generator) -> np.ndarray:
    """A spiral, an irregular or a merger of flux about 1, blurred by the seeing, in a frame of 14 radii."""
    side, axis_ratio, angle = int(14 * radius), rng.uniform(0.5, 1), rng.uniform(0, np.pi)
    rows, columns = (np.indices((side, side)) - (side - 1) / 2) / radius
    turned = (columns + 1j * rows) * np.exp(-1j * angle)
    plane = turned.real + 1j * turned.imag / axis_ratio
    body = sersic(side, radius, rng.uniform(0.6, 1.2), axis_ratio, angle)
    knots = rng.uniform(0, 0.25)
    if kind == "spiral":
        phase = rng.integers(1, 4) * (np.angle(plane) - rng.uniform(1.5, 4) * np.log(np.abs(plane) + 0.1))
        body *= 1 + rng.uniform(0.1, 0.95) * np.tanh(3 * np.abs(plane)) * np.cos(phase)
        light = body + rng.uniform(0, 0.5) * sersic(side, radius / 5, rng.uniform(1, 4), 0.9, angle)
    elif kind == "irregular":
        clouds = cv2.resize(rng.standard_normal((24, 24)), (side, side), interpolation=cv2.INTER_CUBIC)
        light = body = body * np.exp(rng.uniform(0.1, 0.7) * clouds)
        knots *= 2
    else:
        place = (side - 1) / 2 * (1 + 1j) + radius * rng.uniform(0.8, 2.5) * np.exp(2j * np.pi * rng.random())
        shape = rng.uniform((0.5, 1, 0.5, 0), (1, 3, 1, np.pi))
        other = sersic(side, radius * shape[0], shape[1], shape[2], shape[3], centre=(place.real, place.imag))
        light = body + rng.uniform(0.15, 1) * other
    points, count = np.zeros(side * side), rng.integers(5, 40)
    np.add.at(
        points, rng.choice(side * side, count, p=body.ravel() / body.sum()), rng.lognormal(0, 0.5, count)
    )
    clumps = cv2.GaussianBlur(points.reshape(side, side), (0, 0), radius * rng.uniform(0.04, 0.12))
    return cv2.GaussianBlur(light / light.sum() + knots * clumps / points.sum(), (0, 0), 1.0)


def radio_source(kind: str, rng: np.random.Generator, side: int = 150) -> tuple[np.ndarray, np.ndarray]:
    """A "double", "jets" or "bent" source in units of the noise, and its two lobes as x + iy."""
    half, direction = rng.uniform(8, 32), np.exp(2j * np.pi * rng.random())
    bend = np.exp(1j * (rng.uniform(0.6, 1.4) if kind == "bent" else rng.normal(0, 0.12)))
    ends = np.array([direction, -direction * bend * rng.uniform(0.6, 1)]) * half
    # Catalogues centre on the host, or on one of the lobes.
    host = (side - 1) / 2 * (1 + 1j) - (ends[0] * rng.uniform(0.7, 1) if rng.random() < 0.3 else 0)
    plane, light = np.add.outer(1j * np.arange(side), np.arange(side)) - host, np.zeros((side, side))
    for end, strength in zip(ends, (1, np.exp(rng.normal(0, 0.7))), strict=True):
        for along in np.linspace(0.1, 1, 10):
            width = 1.4 + half * (0.2 * (1 - along) * along if kind == "double" else 0.16 * along)
            level = along**8 + 0.03 * along if kind == "double" else 0.4 * np.exp(-2 * along)
            light += strength * level * np.exp(-0.5 * np.abs(plane - along * end) ** 2 / width**2)
    noise = cv2.GaussianBlur(rng.standard_normal((side, side)), (0, 0), 1.3)
    return light / light.max() * rng.uniform(40, 200) + noise / noise.std(), host + ends


def star(side: int, width: float, rng: np.random.Generator) -> np.ndarray:
    """A Moffat profile of that full width at half maximum, with a peak of 1."""
    wings, (x, y) = rng.uniform(2.5, 4.7), side / 2 + rng.uniform(-1, 1, 2)
    squares = np.add.outer((np.arange(side) - y) ** 2, (np.arange(side) - x) ** 2)
    return (1 + squares * 4 * (2 ** (1 / wings) - 1) / width**2) ** -wings
