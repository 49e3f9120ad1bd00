"""The galaxy's own frame: its stamp, and an elliptical polar grid on which the families measure.

The families are specified in these terms. Light is in display values above the sky, and logs are natural.

- The **stamp** is 64 × 64 pixels, with the galaxy's radius R 27 pixels long and its major axis along x.
- **Ring** i, from 0 to 31, is the ellipse of semi-major axis 1.1 R ((i + 0.5) / 32)^1.45, sampled bilinearly
  at 64 even angles. The **profile** is the mean light of each ring.
- A **zone** is a mean over rings, with triangular weights: see `zone_weights`. The four `ZONES` and the six
  `STEPS` are such sets, numbered outwards from 1.
- The **peak** is the profile's highest value, the **level** its mean over the body, and the **floor**
  0.02 peak + 0.1 level. The **raised** profile is max(profile, 0) + floor, and **log light** is
  log(max(light, 0) + floor).
- **Wave** m of a ring is the mean of its values times exp(-i m angle). Unless log light is named, the values
  are light over the raised profile.
- **Scale space** is log(max(light, 0) + 2 floor) on the stamp, and three ever wider Gaussian blurs of it.
  Differences of successive ones are the fine, medium and coarse **band-passes**; less each ring's mean,
  they are **detail**.
"""

import math
from functools import cache, cached_property

import numpy as np

from galindex.features.locating import Ellipse
from galindex.features.stamp import blur, cut_stamp, recentred
from galindex.parallel.compiled import kernel

SIDE = 64
UNIT = (SIDE / 2 - 1) / 1.15  # stamp pixels in the galaxy's radius
RINGS, ANGLES = 32, 64
# In units of the galaxy's radius, and closer together towards the centre, where most structure is.
RADII = 1.1 * ((np.arange(RINGS) + 0.5) / RINGS) ** 1.45
THETA = (np.arange(ANGLES) + 0.5) * 2 * np.pi / ANGLES
RING_AREAS = RADII * np.gradient(RADII)
ZONE_REACH = 1.25  # a zone's weight falls to nothing so many zones from its centre
_COARSE_THETA = THETA.reshape(-1, 2).mean(axis=1)


def _grid(unit: float, angles: np.ndarray) -> np.ndarray:
    return (
        (unit * RADII[:, None] * np.array([np.cos(angles), np.sin(angles)])[:, None])
        .reshape(2, -1)
        .astype(np.float32)
    )


_ALONG, _ACROSS = _grid(UNIT, THETA)
_COARSE_ALONG, _COARSE_ACROSS = _grid(UNIT / 2, _COARSE_THETA)


def zone_weights(count: int, first: float, last: float) -> np.ndarray:
    """(RINGS, count) weights for overlapping zones, evenly centred on rings `first` to `last`."""
    centres = np.linspace(first, last, count)
    weights = np.maximum(
        0, 1 - np.abs(np.arange(RINGS)[:, None] - centres) / (ZONE_REACH * (centres[1] - centres[0]))
    )
    return (weights / weights.sum(axis=0)).astype(np.float32)


ZONE_NAMES = ("core", "inner", "middle", "outer")  # near 0.09, 0.25, 0.47 and 0.75 of the radius
ZONES = zone_weights(len(ZONE_NAMES), 5, 24)
STEPS = zone_weights(6, 1, 26)  # for profiles
BODY_RINGS = 24
_BODY = (RADII * (np.arange(RINGS) < BODY_RINGS) / RADII[:BODY_RINGS].sum()).astype(np.float32)
_WAVES = np.exp(-1j * np.outer(THETA, np.arange(12))).astype(np.complex64) / ANGLES
_SCALES = (0.7, 1.2, 2.4)  # sigmas in stamp pixels; each blur is applied to the one before
FLOOR_OF_PEAK, FLOOR_OF_LEVEL = 0.02, 0.1
LEAST_DETAIL_POWER = 1e-6
WINDING_SOFTNESS = 0.1  # a galaxy that winds less than this has no sense of winding


def ring_mean(polar: np.ndarray) -> np.ndarray:
    return polar @ _equal_weights(polar.shape[-1])


@cache
def _equal_weights(count: int) -> np.ndarray:
    return np.full(count, 1 / count, np.float32)


def zone_mean(polar: np.ndarray) -> np.ndarray:
    return ring_mean(polar) @ ZONES


def sense_of(winding: np.ndarray) -> np.ndarray:
    """From -1 to 1, which way a whole galaxy winds. Times this, a zone's winding is the same in a mirror."""
    return np.tanh(winding.sum(axis=1, keepdims=True) / WINDING_SOFTNESS)


def fourier(polar: np.ndarray) -> np.ndarray:
    """The complex amplitudes m = 0 to 11 of each ring, with phase 0 on the major axis."""
    return (polar @ _WAVES.view(np.float32)).view(np.complex64)


class GalaxyFrame:
    """Maps that several families share. Polar maps have the shape (RINGS, ANGLES).

    Attributes:
        light, profile: The polar map of the band mean, and its mean by ring.
        level: The mean light of the galaxy's body.
        floor: A faint level that keeps ratios and logarithms from following the noise.
    """

    def __init__(self, levels: list[np.ndarray], ellipse: Ellipse) -> None:
        self.ellipse = ellipse = recentred(levels, ellipse, UNIT)
        self.stamp = cut_stamp(levels, ellipse, SIDE, UNIT)
        self._taps = _polar_taps(_ALONG, _ACROSS, ellipse.axis_ratio, SIDE)
        self.light = self.sample(self.stamp.light)
        self.profile = ring_mean(self.light)
        self.peak = max(float(self.profile.max()), 1.0)
        self.level = max(float(self.profile @ _BODY), 1.0)
        self.floor = np.float32(FLOOR_OF_PEAK * self.peak + FLOOR_OF_LEVEL * self.level)
        self.raised_profile = np.maximum(self.profile, 0) + self.floor

    def sample(self, maps: np.ndarray) -> np.ndarray:
        """Stamp-shaped maps, with any leading axes, on the polar grid."""
        polar = _sample(maps.reshape(-1, SIDE * SIDE), SIDE, *self._taps)
        return polar.reshape(*maps.shape[:-2], RINGS, ANGLES)

    def sample_coarsely(self, maps: np.ndarray) -> np.ndarray:
        """As `sample`, for smooth maps of half the side, and at half of the angles."""
        taps = _polar_taps(_COARSE_ALONG, _COARSE_ACROSS, self.ellipse.axis_ratio, SIDE // 2)
        polar = _sample(maps.reshape(-1, SIDE * SIDE // 4), SIDE // 2, *taps)
        return polar.reshape(*maps.shape[:-2], RINGS, ANGLES // 2)

    def sample_circles(self, image: np.ndarray) -> np.ndarray:
        """As `sample`, on circles of the sky."""
        return _sample(image.reshape(1, -1), SIDE, *_circle_taps()).reshape(RINGS, ANGLES)

    def logarithm(self, light: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(light, 0) + self.floor)

    @cached_property
    def log_light(self) -> np.ndarray:
        """The polar map of `logarithm(light)`."""
        return self.logarithm(self.light)

    @cached_property
    def foreign(self) -> np.ndarray:
        """The polar map of the stars and neighbours that were cut away."""
        return self.sample(self.stamp.foreign)

    @cached_property
    def waves(self) -> np.ndarray:
        """Fourier amplitudes by ring, as shares of the ring's light."""
        return fourier(self.light / self.raised_profile[:, None])

    @cached_property
    def raised(self) -> np.ndarray:
        return np.maximum(self.stamp.light, 0) + 2 * self.floor

    @cached_property
    def scale_space(self) -> np.ndarray:
        """(4, SIDE, SIDE): the logarithm of the light, then ever more blurred."""
        scales = np.empty((1 + len(_SCALES), SIDE, SIDE), np.float32)
        np.log(self.raised, out=scales[0])
        for number, sigma in enumerate(_SCALES):
            blur(scales[number], sigma, scales[number + 1])
        return scales

    @cached_property
    def band_passes(self) -> np.ndarray:
        """Polar maps of fine, medium and coarse structure, as relative contrast."""
        return self.sample(self.scale_space[:-1] - self.scale_space[1:])

    @cached_property
    def detail(self) -> np.ndarray:
        """`band_passes`, less the mean of each ring."""
        return self.band_passes - ring_mean(self.band_passes)[..., None]

    @cached_property
    def detail_power(self) -> np.ndarray:
        """(3 scales, zones): the variance of `detail`."""
        return zone_mean(self.detail * self.detail) + np.float32(LEAST_DETAIL_POWER)

    def radial_direction(self, *, coarse: bool = False) -> np.ndarray:
        """(2, angles): the cosine and sine of twice the angle of the ellipse's normal."""
        return _doubled_normals(_COARSE_THETA if coarse else THETA, self.ellipse.axis_ratio)


@kernel
def _doubled_normals(angles: np.ndarray, axis_ratio: float) -> np.ndarray:
    doubled = np.empty((2, len(angles)), np.float32)
    for number, angle in enumerate(angles):
        x, y = axis_ratio * math.cos(angle), math.sin(angle)
        doubled[0, number], doubled[1, number] = (
            (x * x - y * y) / (x * x + y * y),
            2 * x * y / (x * x + y * y),
        )
    return doubled


@cache
def _circle_taps() -> tuple[np.ndarray, np.ndarray]:
    return _polar_taps(_ALONG, _ACROSS, 1.0, SIDE)


@kernel
def _polar_taps(
    along: np.ndarray, across: np.ndarray, axis_ratio: float, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each polar point, the stamp pixel to its upper left, and its offsets from that pixel."""
    corners, offsets = np.empty(len(along), np.uint32), np.empty((2, len(along)), np.float32)
    middle = np.float32((side - 1) / 2)
    for point in range(len(along)):
        x, y = middle + along[point], middle + across[point] * np.float32(axis_ratio)
        column, row = np.int32(x), np.int32(y)
        corners[point] = row * side + column
        offsets[0, point], offsets[1, point] = x - np.float32(column), y - np.float32(row)
    return corners, offsets


@kernel
def _sample(maps: np.ndarray, side: int, corners: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    polar = np.empty((len(maps), len(corners)), np.float32)
    right, down = np.uint32(1), np.uint32(side)
    for number in range(len(maps)):
        pixels, out = maps[number], polar[number]
        for point in range(len(corners)):
            corner, dx = corners[point], offsets[0, point]
            upper = pixels[corner] + dx * (pixels[corner + right] - pixels[corner])
            lower = pixels[corner + down] + dx * (pixels[corner + down + right] - pixels[corner + down])
            out[point] = upper + offsets[1, point] * (lower - upper)
    return polar
