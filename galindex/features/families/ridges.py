"""Ridges, lanes and blobs, and the way they lie, from the curvature of the light at three scales."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import ZONES, sense_of
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.wording import BETWEEN, INNERMOST, INSIDE, OUTERMOST, OUTSIDE, Zonal
from galindex.parallel.compiled import kernel

QUANTITIES = {
    "ridges": Meaning(
        "The strength of {scale} bright lines {at}, such as a bar, an arm or an edge-on disc.",
        *("ln of a curvature", -6, 0, "no bright ridge in the {part}", "a bright ridge in the {part}"),
    ),
    "lanes": Meaning(
        "The strength of {scale} dark lines {at}, such as the gaps beside arms and bars, or dust lanes.",
        *("ln of a curvature", -8.2, -2.5),
        *("few dark lines in the {part}", "dark lines or gaps in the {part}"),
    ),
    "blobs": Meaning(
        "How strongly the light curves down on all sides {at}, as at a {scale} knot or on a thin or "
        "flat-topped disc.",
        *("ln of a curvature", -8.2, -3),
        *("few humps of light in the {part}", "spots or humps of light in the {part}"),
    ),
    "circular": Meaning(
        "How closely {scale} bright and dark lines follow the elliptical outline {at}; negative for spokes "
        "or a smooth peak.",
        *("mean cosine", -1, 1, "few concentric lines in the {part}", "concentric lines in the {part}"),
    ),
    "lengthwise": Meaning(
        "How closely {scale} bright and dark lines run along the major axis {at}, as in an inclined disc.",
        *("mean cosine", -1, 1, "few lengthwise lines in the {part}", "lengthwise lines in the {part}"),
    ),
    "winding": Meaning(
        "How closely {scale} bright and dark lines follow an open spiral that winds the galaxy's way, {at}.",
        *("mean cosine", -1, 1, "few spiral lines in the {part}", "spiral lines in the {part}"),
    ),
}
KEPT = {
    "fine": ((), INSIDE, BETWEEN, OUTSIDE, (), ()),
    "medium": (INNERMOST, BETWEEN, BETWEEN, OUTSIDE, BETWEEN, BETWEEN),
    "coarse": ((), (), (), OUTERMOST, OUTSIDE, OUTERMOST),
}
ZONAL = Zonal(
    {
        f"{quantity}_{scale}": (zones, template)
        for scale, kept in KEPT.items()
        for (quantity, template), zones in zip(QUANTITIES.items(), kept, strict=True)
    }
)
_GAINS = np.array([1.0, 2.5, 6.0], np.float32)  # so that the scales' curvatures are of one size
STRENGTH_FLOOR, LEAST_WEIGHT = 3e-4, 1e-6


def _measure(scene: Scene) -> np.ndarray:
    """By zone and scale, from the Hessian of each blurred scale, with eigenvalues low ≤ high.

    - `ridges`, `lanes`, `blobs`: the log means of the positive parts of -low - |high|, of high - |low| and of
      -high, which are bright lines, dark lines and bright spots. A flat image gives the log of the floor.
    - `circular`, `lengthwise`, `winding`, from -1 to 1: the mean cosine of twice the angle between a line and
      the ellipse, the major axis, or a spiral of 45 degrees that winds the galaxy's way. A point weighs
      |high² - low²|.
    """
    frame = scene.frame
    hessians = frame.sample(_hessians(frame.scale_space[1:], _GAINS))
    sums = _line_strengths(hessians, frame.radial_direction()) @ ZONES
    directions = sums[:, 3:6] / (sums[:, 6:] + LEAST_WEIGHT)
    directions[:, 2] *= sense_of(directions[:, 2])
    return ZONAL([np.concatenate([np.log(sums[:, :3] + STRENGTH_FLOOR), directions], axis=1)])


@kernel
def _hessians(scales: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """For each scale: (hxx + hyy) / 2, (hxx - hyy) / 2 and hxy."""
    side = scales.shape[1]
    parts = np.zeros((len(scales), 3, side, side), np.float32)
    for scale in range(len(scales)):
        half, quarter = gains[scale] / np.float32(2), gains[scale] / np.float32(4)
        for y in range(1, side - 1):
            up, row, down = scales[scale, y - 1], scales[scale, y], scales[scale, y + 1]
            for x in range(side - 2):
                falling, rising = up[x] + down[x + 2], up[x + 2] + down[x]
                parts[scale, 0, y, x + 1] = quarter * (falling + rising - np.float32(4) * row[x + 1])
                parts[scale, 1, y, x + 1] = half * (row[x] + row[x + 2] - up[x + 1] - down[x + 1])
                parts[scale, 2, y, x + 1] = quarter * (falling - rising)
    return parts


@kernel
def _line_strengths(hessians: np.ndarray, radial: np.ndarray) -> np.ndarray:
    """By scale and ring: the means of the six quantities, and of the weight of the three directions."""
    scales, _, rings, angles = hessians.shape
    means, zero = np.empty((scales, 7, rings), np.float32), np.float32(0)
    for scale in range(scales):
        for ring in range(rings):
            ridges = lanes = blobs = circular = lengthwise = winding = weight = zero
            for angle in range(angles):
                mean, a = hessians[scale, 0, ring, angle], hessians[scale, 1, ring, angle]
                b = hessians[scale, 2, ring, angle]
                spread = math.sqrt(a * a + b * b)
                low, high = mean - spread, mean + spread
                ridges += max(-low - abs(high), zero)
                lanes += max(high - abs(low), zero)
                blobs += max(-high, zero)
                circular += mean * (a * radial[0, angle] + b * radial[1, angle])
                lengthwise -= mean * a
                winding += mean * (b * radial[0, angle] - a * radial[1, angle])
                weight += spread * abs(mean)
            for number, total in enumerate((ridges, lanes, blobs, circular, lengthwise, winding, weight)):
                means[scale, number, ring] = total / angles
    return means


FAMILY = Family("texture", ZONAL.meanings, _measure)
