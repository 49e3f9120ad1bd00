"""The outline at several levels of light: flattening, twist, pointedness, and an edge-on disc's thickness."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import SIDE, UNIT, ZONES, fourier, zone_weights
from galindex.features.scene import Scene
from galindex.parallel.compiled import kernel

LEVEL_STEPS = zone_weights(10, 0, 30)[:, 3:8]
SOFTNESS = 0.12  # a pixel this share above a level is wholly inside it, so that outlines vary smoothly
_OFFSETS = np.abs(np.arange(SIDE) - (SIDE - 1) / 2) / UNIT
_SLICES = np.maximum(0, 1 - np.abs(_OFFSETS[:, None] - [0, 0.15, 0.3, 0.5, 0.7]) / 0.15).astype(np.float32)


def _measure(scene: Scene) -> np.ndarray:
    """Seven isophotes, numbered outwards: at 80% and 55% of the peak, then at the light of five rings.

    `roundness` is an isophote's log axis ratio less the whole galaxy's, so a bulge is high and a bar low.
    `size` is its log length, `twist` its skew to the major axis, and `filling` how fully it fills its own
    ellipse. `pointedness` is high for a lens and low for a box.

    `elongation` and `diskiness` are the m = 2 and m = 4 amplitudes of log light on circles. `thickness` is
    the log width across the major axis at distances numbered outwards, and `flaring` its growth.
    """
    frame = scene.frame
    light, axis_ratio = frame.stamp.light, frame.ellipse.axis_ratio
    falling = np.maximum.accumulate(frame.profile[::-1])[::-1]
    levels = np.concatenate([[0.8 * frame.peak, 0.55 * frame.peak], falling @ LEVEL_STEPS], dtype=np.float32)
    size, ratio, twist, filling, pointedness = _isophotes(light, frame.stamp.radii, levels, 0.9 * frame.peak)

    waves = fourier(frame.logarithm(frame.sample_circles(light)))
    elongation = np.abs(waves[:, 2])
    aligned = (waves[:, 4] * (waves[:, 2].conj() / (elongation + 1e-3)) ** 2).real

    across = np.interp(_OFFSETS, (axis_ratio + 0.15, axis_ratio + 0.35), (1, 0))
    cuts = np.square(np.maximum(light, 0)) @ _SLICES * across[:, None] + np.float32(1e-3)
    thickness = np.log(cuts.sum(axis=0) ** 2 / (cuts * cuts).sum(axis=0))
    return np.concatenate(
        [
            [axis_ratio],
            size[:2],
            ratio[:5] - math.log(axis_ratio),
            twist[1:3],
            filling[:1],
            pointedness[5:],
            np.log(elongation @ ZONES + 0.02)[1:],
            np.arcsinh(aligned @ ZONES / 0.02),
            thickness[[0, 3]],
            thickness[1:4] - thickness[:3],
        ]
    )


@kernel
def _isophotes(light: np.ndarray, radii: np.ndarray, levels: np.ndarray, highest: float) -> np.ndarray:
    shapes = np.empty((5, len(levels)))
    zero, one, middle = np.float32(0), np.float32(1), np.float32((len(light) - 1) / 2)
    for number in range(len(levels)):
        level = max(min(float(levels[number]), highest), 0.3)
        low, per_light = np.float32(level * (1 - SOFTNESS)), np.float32(1 / (2 * SOFTNESS * level))
        area = xx = xy = yy = xxyy = zero
        for y in range(len(light)):
            dy = np.float32(y) - middle
            for x in range(len(light)):
                dx = np.float32(np.int32(x)) - middle
                value = light[y, x] * min((np.float32(1.3) - radii[y, x]) * np.float32(4), one)
                inside = min(max((value - low) * per_light, zero), one) * np.float32(light[y, x] > zero)
                area, xx, xy = area + inside, xx + inside * dx * dx, xy + inside * dx * dy
                yy, xxyy = yy + inside * dy * dy, xxyy + inside * dx * dx * dy * dy
        total = area + 1e-3
        along, across, skew = xx / total + 0.1, yy / total + 0.1, xy / total
        spread = math.hypot((along - across) / 2, skew)
        major, minor = (along + across) / 2 + spread, (along + across) / 2 - spread
        shapes[0, number] = 0.5 * math.log(major)
        shapes[1, number] = 0.5 * math.log(minor / major)
        shapes[2, number] = math.sqrt(abs(skew) / math.sqrt(along * across) + 0.02)
        shapes[3, number] = -math.log(
            1.02 - min(1.0, float(total) / (4 * math.pi * math.sqrt(major * minor)))
        )
        shapes[4, number] = -math.log(xxyy / total / (along * across) + 0.05)
    return shapes


FAMILY = Family(
    "shape",
    [
        "axis_ratio",
        *("size_1", "size_2"),
        *(f"roundness_{level}" for level in range(1, 6)),
        *("twist_2", "twist_3", "filling_1", "pointedness_6", "pointedness_7"),
        *(f"elongation_{zone}" for zone in ("inner", "middle", "outer")),
        *(f"diskiness_{zone}" for zone in ("core", "inner", "middle", "outer")),
        *("thickness_1", "thickness_4", "flaring_1", "flaring_2", "flaring_3"),
    ],
    _measure,
)
