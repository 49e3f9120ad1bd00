"""Spiral arms: how structure winds, lines up and pairs off. A mirror image gives the same values."""

import math

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import (
    ANGLES,
    BETWEEN,
    INSIDE,
    OUTSIDE,
    SIDE,
    ZONE_NAMES,
    ZONES,
    Zonal,
    zone_mean,
)
from galindex.features.scene import Scene
from galindex.features.stamp import blur
from galindex.parallel.compiled import kernel

ZONAL = Zonal(
    {
        "winding_m2": OUTSIDE,
        "lopsidedness": BETWEEN,
        "m3": BETWEEN,
        "paired_medium": INSIDE,
        "paired_coarse": OUTSIDE,
        "unpaired_medium": ZONE_NAMES,
        "coherence_fine": ZONE_NAMES[:2],
        "circular_fine": BETWEEN,
        "winding_fine": BETWEEN,
        "pitch_fine": ZONE_NAMES[:2],
        "coherence_coarse": INSIDE,
        "circular_coarse": OUTSIDE,
        "winding_coarse": OUTSIDE,
        "pitch_coarse": INSIDE,
    }
)
_ORDERS = np.repeat(np.eye(4, dtype=np.float32), (1, 1, 2, 7), axis=0)  # m = 1, 2, 3 to 4, and 5 to 11


def _measure(scene: Scene) -> np.ndarray:
    """`winding` is positive where a zone winds the way that the whole galaxy does; `spirality` sums it.

    `lopsidedness` and `m3` are the log powers of the Fourier terms m = 1 and 3.

    `paired` is the correlation of detail with the far side, high for two grand arms, and `unpaired` the log
    of what is left. From the structure tensor: `coherence` is how far edges are locally parallel, `circular`
    how far they follow the ellipse, and `pitch` how far they cross it obliquely.
    """
    frame = scene.frame
    waves = frame.waves[:, 1:]
    power = ZONES.T @ np.square(np.abs(waves)) + 2e-5
    turning = ZONES[1:-1].T @ (waves[2:] * waves[:-2].conj()).imag @ _ORDERS
    sense = float((turning / np.sqrt(power @ _ORDERS + 1e-4)).sum())

    detail = frame.detail[1:]
    here, twin = detail[..., : ANGLES // 2], detail[..., ANGLES // 2 :]
    tensors = _gradient_products(frame.scale_space)
    # At half size, since they are blurred by more than a pixel anyway.
    small = cv2.resize(tensors.reshape(-1, SIDE), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    polar = frame.sample_coarsely(blur(small, 0.85).reshape(2, 3, SIDE // 2, SIDE // 2))
    edges = _edge_directions(polar, frame.radial_direction(coarse=True)) @ ZONES
    edges[:, 2] *= np.tanh(edges[:, 2].sum(axis=1, keepdims=True) / 0.1)
    edges[:, 3] = np.sqrt(edges[:, 3])
    zonal = ZONAL(
        [
            math.tanh(sense / 0.02) * turning[:, 1] / (power[:, 1] + 1e-4),
            np.log(power[:, 0:3:2].T),
            zone_mean(here * twin) / frame.detail_power[1:],
            np.log(zone_mean(np.abs(here[0] - twin[0])) + 1e-3),
            edges,
        ]
    )
    return np.concatenate([[math.log(abs(sense) + 0.005)], zonal])


@kernel
def _gradient_products(scales: np.ndarray) -> np.ndarray:
    """For fine and for coarse detail: gx² - gy², 2 gx gy and gx² + gy²."""
    side, two = scales.shape[1], np.float32(2)
    products, band = np.zeros((2, 3, side, side), np.float32), np.empty((side, side), np.float32)
    for scale in range(2):
        for y in range(side):
            for x in range(side):
                band[y, x] = scales[scale, y, x] - scales[scale + 2, y, x]
        for y in range(1, side - 1):
            up, row, down = band[y - 1], band[y], band[y + 1]
            for x in range(side - 2):
                gx = up[x + 2] - up[x] + two * (row[x + 2] - row[x]) + down[x + 2] - down[x]
                gy = down[x] - up[x] + two * (down[x + 1] - up[x + 1]) + down[x + 2] - up[x + 2]
                products[scale, 0, y, x + 1] = gx * gx - gy * gy
                products[scale, 1, y, x + 1] = two * gx * gy
                products[scale, 2, y, x + 1] = gx * gx + gy * gy
    return products


@kernel
def _edge_directions(tensors: np.ndarray, radial: np.ndarray) -> np.ndarray:
    """By scale and ring: the coherence, its parts along and oblique to the radius, and the last squared."""
    scales, _, rings, angles = tensors.shape
    means = np.empty((scales, 4, rings), np.float32)
    for scale in range(scales):
        for ring in range(rings):
            coherence = along = oblique = squared = np.float32(0)
            for angle in range(angles):
                share = np.float32(1) / (tensors[scale, 2, ring, angle] + np.float32(1e-4))
                a, b = tensors[scale, 0, ring, angle] * share, tensors[scale, 1, ring, angle] * share
                turned = b * radial[0, angle] - a * radial[1, angle]
                coherence += math.sqrt(a * a + b * b)
                along += a * radial[0, angle] + b * radial[1, angle]
                oblique, squared = oblique + turned, squared + turned * turned
            for number, total in enumerate((coherence, along, oblique, squared)):
                means[scale, number, ring] = total / angles
    return means


FAMILY = Family("shape", ["spirality", *ZONAL.names], _measure)
