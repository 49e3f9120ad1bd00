"""The smooth light on which a small object lies among brighter ones, from what is around the object."""

import math

import numpy as np

from galindex.features.grid import Grid
from galindex.features.locating import band_mean
from galindex.features.profiles import SHAPE_RADII, Oval, profile_of, shaped

INNER, OUTER = 1.8, 4.0  # Petrosian radii: the ring in which the glow is seen
LEAST_OUTER = 12  # pixels
DEGREE, NEARNESS, STIFFNESS, ROBUST_ROUNDS = 3, 3, 1e-5, 3
ROUNDS, GREATEST_GROWTH, SETTLED = 8, 1.5, 0.08
DOUBT = 0.5  # of the glow's typical miss: fainter light does not add to the object's size
WINGS = 2.0
MOST_POINTS = 1500
_POWERS = np.array([(x, y) for x in range(DEGREE + 1) for y in range(DEGREE + 1 - x)]).T


def glow_under(
    bands: np.ndarray, oval: Oval, radius: float, most: float
) -> tuple[Grid, np.ndarray, Oval, float]:
    """A polynomial for each band on a part of the image; and the shape and Petrosian radius of what is on it.

    The radius grows from a guess that is too small, so that it stops at the object and not at its neighbours.
    """
    for _ in range(ROUNDS):
        reach = max(OUTER * radius, LEAST_OUTER)
        part = Grid.about(oval.x, oval.y, 2 * math.ceil(reach) + 1).within(bands.shape)
        near, (x, y) = part.cut(bands), part.on_grid(oval.x, oval.y)
        glow, dome, miss = _fitted(near, oval._replace(x=x, y=y), radius, reach)
        light = band_mean(near - glow) - np.float32(DOUBT * miss)
        local = shaped(np.fmax(light, 0), oval._replace(x=x, y=y), SHAPE_RADII * radius, 2)
        profile = profile_of(light, local.on(light.shape))
        found = min(profile.petrosian_radius(radius / 2), GREATEST_GROWTH * radius, most)
        oval, change, radius = local._replace(x=oval.x, y=oval.y), abs(found / radius - 1), found
        if change < SETTLED:
            break
    # The wings are no higher than the fall of the light further in allows.
    halfway, rim = np.maximum(np.interp((radius / 2, radius), *profile[:2]) + DOUBT * miss, 1e-30)
    share = min(1, WINGS * rim * min(rim / halfway, 1) / max(float(dome.max()), 1e-30))
    return part, glow - np.float32(share) * dome, oval, radius


def _fitted(
    bands: np.ndarray, oval: Oval, radius: float, reach: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """By least squares that heed the nearest pixels most, and stars least; its dome, and its typical miss.

    Other objects' halos curve upwards, so a dome about the object is that object's own wings.
    """
    offsets = np.arange(bands.shape[1]) - oval.x, np.arange(len(bands)) - oval.y
    across, down = (np.vander(offset / reach, DEGREE + 1, increasing=True) for offset in offsets)
    radii = oval._replace(axis_ratio=(1 + 3 * oval.axis_ratio) / 4).on(bands.shape)
    y, x = np.nonzero((radii > INNER * radius) & ~np.isnan(bands[..., 0]))
    y, x = y[:: 1 + len(y) // MOST_POINTS], x[:: 1 + len(x) // MOST_POINTS]
    if len(y) < 4 * _POWERS.shape[1]:
        return (
            np.full_like(bands, np.nanmin(bands, axis=(0, 1), initial=np.inf)),
            np.zeros(1, np.float32),
            0.0,
        )
    terms, values = across[x][:, _POWERS[0]] * down[y][:, _POWERS[1]], bands[y, x]
    weights = nearness = (1 + NEARNESS * (across[x, 1] ** 2 + down[y, 1] ** 2)) ** -2
    for _ in range(ROBUST_ROUNDS):
        weighted = terms.T * weights
        normal = weighted @ terms
        amounts = np.linalg.solve(
            normal + STIFFNESS * normal[0, 0] * np.diag(_POWERS.sum(axis=0) + 1e-6), weighted @ values
        )
        misses = np.abs((values - terms @ amounts).sum(axis=1))
        miss = float(np.sort(misses)[len(y) // 2])
        weights = nearness * (1 + (misses / (3 * miss + 1e-30)) ** 2) ** -2
    table = np.zeros((bands.shape[2], DEGREE + 1, DEGREE + 1))
    table[:, _POWERS[1], _POWERS[0]] = amounts.T
    glow = np.ascontiguousarray(np.moveaxis(down @ table @ across.T, 0, 2), np.float32)
    curvature = np.minimum(table[:, 0, 2] + table[:, 2, 0], 0) / 2
    dome = np.multiply.outer(across[:, 2] + down[:, 2, None] - 1, curvature).astype(np.float32)
    return glow, dome, miss / bands.shape[2]
