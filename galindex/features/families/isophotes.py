"""The outline at several levels of light: flattening, twist, pointedness, and an edge-on disc's thickness."""

import math
from collections.abc import Iterable

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import RADII, SIDE, UNIT, ZONE_NAMES, ZONES, fourier, zone_weights
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.wording import OUTSIDE, Zonal, numbered, place
from galindex.parallel.compiled import kernel

LEVEL_STEPS = zone_weights(10, 0, 30)[:, 3:8]
SOFTNESS = 0.12  # a pixel this share above a level is wholly inside it, so that outlines vary smoothly
_OFFSETS = np.abs(np.arange(SIDE) - (SIDE - 1) / 2) / UNIT
SLICE_DISTANCES, SLICE_REACH = [0, 0.15, 0.3, 0.5, 0.7], 0.15  # in R, with triangular weights
_SLICES = np.maximum(0, 1 - np.abs(_OFFSETS[:, None] - SLICE_DISTANCES) / SLICE_REACH).astype(np.float32)
CUT_FADES = (0.15, 0.35)  # between these distances beyond the minor axis, in R
CORE_SHARES, HIGHEST_SHARE, FAINTEST = (0.8, 0.55), 0.9, 0.3  # shares of the peak, and display values
EDGE, EDGE_STEEPNESS = 1.3, 4
LEAST = 1e-3  # of an area, a cut or a wave that is divided by
PIXEL_VARIANCE, WAVE_FLOOR, TWIST_FLOOR, OVERFULL, POINTEDNESS_FLOOR = 0.1, 0.02, 0.02, 1.02, 0.05


def _measure(scene: Scene) -> np.ndarray:
    """Seven isophotes, numbered outwards: at 80% and 55% of the peak, then at the light of five zones.

    Those zones are the fourth to eighth of ten, on a profile made to fall outwards. Each isophote is the soft
    region of the stamp above its light, which fades out towards 1.3 R. With a and b its principal variances:

    - `axis_ratio`, from 0.12 to 1: the whole galaxy's.
    - `size`: log √a, in stamp pixels. `roundness`: log √(b / a) less log `axis_ratio`; a bulge is high, a bar
      low.
    - `twist`: √|correlation of x and y|. `filling`: -log of the share of its own ellipse that it leaves
      empty.
    - `pointedness`: -log(mean of x² y² over the product of their means), high for a lens and low for a box.

    From waves of log light on circles, by zone: `elongation` is the log mean of |w2|, and `diskiness` the
    asinh of the mean part of w4 that is in step with w2.

    `thickness_n` is the log of (Σ c)² / Σ c², the width in pixels of a cut c across the major axis, through
    the squared light at the n-th of `SLICE_DISTANCES`. `flaring_n` is its growth from there to the next.
    """
    frame = scene.frame
    light, axis_ratio = frame.stamp.light, frame.ellipse.axis_ratio
    falling = np.maximum.accumulate(frame.profile[::-1])[::-1]
    levels = np.concatenate(
        [[share * frame.peak for share in CORE_SHARES], falling @ LEVEL_STEPS], dtype=np.float32
    )
    size, ratio, twist, filling, pointedness = _isophotes(
        light, frame.stamp.radii, levels, HIGHEST_SHARE * frame.peak
    )

    waves = fourier(frame.logarithm(frame.sample_circles(light)))
    elongation = np.abs(waves[:, 2])
    aligned = (waves[:, 4] * (waves[:, 2].conj() / (elongation + LEAST)) ** 2).real

    across = np.interp(_OFFSETS, [axis_ratio + beyond for beyond in CUT_FADES], (1, 0))
    cuts = np.square(np.maximum(light, 0)) @ _SLICES * across[:, None] + np.float32(LEAST)
    thickness = np.log(cuts.sum(axis=0) ** 2 / (cuts * cuts).sum(axis=0))
    return np.concatenate(
        [
            [axis_ratio],
            size[:2],
            ratio[:5] - math.log(axis_ratio),
            twist[1:3],
            filling[:1],
            pointedness[5:],
            np.log(elongation @ ZONES + WAVE_FLOOR)[1:],
            np.arcsinh(aligned @ ZONES / WAVE_FLOOR),
            thickness[[0, 3]],
            thickness[1:4] - thickness[:3],
        ]
    )


@kernel
def _isophotes(light: np.ndarray, radii: np.ndarray, levels: np.ndarray, highest: float) -> np.ndarray:
    shapes = np.empty((5, len(levels)))
    zero, one, middle = np.float32(0), np.float32(1), np.float32((len(light) - 1) / 2)
    for number in range(len(levels)):
        level = max(min(float(levels[number]), highest), FAINTEST)
        low, per_light = np.float32(level * (1 - SOFTNESS)), np.float32(1 / (2 * SOFTNESS * level))
        area = xx = xy = yy = xxyy = zero
        for y in range(len(light)):
            dy = np.float32(y) - middle
            for x in range(len(light)):
                dx = np.float32(np.int32(x)) - middle
                value = light[y, x] * min((np.float32(EDGE) - radii[y, x]) * np.float32(EDGE_STEEPNESS), one)
                inside = min(max((value - low) * per_light, zero), one) * np.float32(light[y, x] > zero)
                area, xx, xy = area + inside, xx + inside * dx * dx, xy + inside * dx * dy
                yy, xxyy = yy + inside * dy * dy, xxyy + inside * dx * dx * dy * dy
        total = area + LEAST
        along, across, skew = xx / total + PIXEL_VARIANCE, yy / total + PIXEL_VARIANCE, xy / total
        spread = math.hypot((along - across) / 2, skew)
        major, minor = (along + across) / 2 + spread, (along + across) / 2 - spread
        shapes[0, number] = 0.5 * math.log(major)
        shapes[1, number] = 0.5 * math.log(minor / major)
        shapes[2, number] = math.sqrt(abs(skew) / math.sqrt(along * across) + TWIST_FLOOR)
        shapes[3, number] = -math.log(
            OVERFULL - min(1.0, float(total) / (4 * math.pi * math.sqrt(major * minor)))
        )
        shapes[4, number] = -math.log(xxyy / total / (along * across) + POINTEDNESS_FLOOR)
    return shapes


def _by_isophote(name: str, template: Meaning, numbers: Iterable[int]) -> dict[str, Meaning]:
    places = [
        *({"at": f"at {share:.0%} of the peak brightness", "part": "bright centre"} for share in CORE_SHARES),
        *map(place, RADII @ LEVEL_STEPS),
    ]
    return {f"{name}_{number}": template.filled(**places[number - 1]) for number in numbers}


_SIZE = Meaning(
    "The root mean square length of the region inside the isophote {at}.",
    *("ln of a length in 27ths of the radius", -0.5, 2.6, "a small {part}", "a large {part}"),
)
_ROUNDNESS = Meaning(
    "The axis ratio of the isophote {at}, over the whole galaxy's: a bulge is high, and a bar low.",
    *("ln of a ratio", -1.5, 1.5, "a relatively elongated {part}", "a relatively round {part}"),
)
_TWIST = Meaning(
    "How far the isophote {at} is drawn out at a slant to the galaxy's axes.",
    *("square root of a correlation", 0.1, 1, "an untwisted {part}", "a twisted {part}"),
)
_FILLING = Meaning(
    "How fully the region inside the isophote {at} fills the ellipse that fits it.",
    *("-ln of the empty share", 0, 4, "a ragged or ill-defined {part}", "a well-defined oval {part}"),
)
_POINTEDNESS = Meaning(
    "The shape of the isophote {at}: low for a box, about 0.3 for an ellipse, and high for a lens.",
    *("-ln of a ratio of moments", -0.5, 1.2, "a boxy or irregular outline", "a pointed outline"),
)
_ELONGATION = Meaning(
    "How much brighter the light is along one axis than across it, on a circle {at}.",
    *("ln of a relative amplitude", -4, -0.5, "a round {part}", "an elongated {part}"),
)
_DISKINESS = Meaning(
    "How narrowly the light gathers along its long axis, as in a thin disc or a bar, on a circle {at}; "
    "negative for a box.",
    *("asinh of a scaled amplitude", -2.5, 3.5, "a round or boxy {part}", "a thin or pointed {part}"),
)
_THICKNESS = Meaning(
    "The width of the light in a cut across the major axis, {at}.",
    *("ln of a length in 27ths of the radius", 1, 4, "a narrow {part}", "a wide {part}"),
)
_FLARING = Meaning(
    "How much the width of the light across the major axis grows {span}; a peaked centre raises it, as a "
    "flared disc does.",
    *("ln of a ratio", -0.4, 0.7, "light that does not widen outwards", "light that widens outwards"),
)
MEANINGS = {
    "axis_ratio": Meaning(
        "The minor axis over the major axis of the whole galaxy.",
        *("ratio", 0.12, 1, "an elongated shape", "a round shape"),
    ),
    **_by_isophote("size", _SIZE, (1, 2)),
    **_by_isophote("roundness", _ROUNDNESS, range(1, 6)),
    **_by_isophote("twist", _TWIST, (2, 3)),
    **_by_isophote("filling", _FILLING, (1,)),
    **_by_isophote("pointedness", _POINTEDNESS, (6, 7)),
    **Zonal({"elongation": (OUTSIDE, _ELONGATION), "diskiness": (ZONE_NAMES, _DISKINESS)}).meanings,
    "thickness_1": _THICKNESS.filled(at="through the centre", part="centre"),
    "thickness_4": _THICKNESS.filled(**place(SLICE_DISTANCES[3])),
    **numbered("flaring", _FLARING, SLICE_DISTANCES[:3], SLICE_DISTANCES[1:4]),
}
FAMILY = Family("shape", MEANINGS, _measure)
