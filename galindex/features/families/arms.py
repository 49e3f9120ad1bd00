"""Spiral arms: how structure winds, lines up and pairs off. A mirror image gives the same values."""

import math

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import ANGLES, SIDE, ZONE_NAMES, ZONES, sense_of, zone_mean
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.stamp import blur
from galindex.features.wording import BETWEEN, INNERMOST, INSIDE, OUTSIDE, Zonal
from galindex.parallel.compiled import kernel

_SPIRALITY = Meaning(
    "How strongly the galaxy's structure winds one way, as spiral arms do.",
    *("ln of an amplitude", -5.3, -1, "little or no spiral pattern", "a clear spiral pattern"),
)
_WINDING_M2 = Meaning(
    "How fast the two-fold (m = 2) pattern turns outwards {at}; positive if the whole galaxy winds the same "
    "way.",
    *("sine of a phase shift", -1, 1),
    *("no two-armed spiral in the {part}", "a two-armed spiral in the {part}"),
)
_LOPSIDEDNESS = Meaning(
    "The power of the one-sided (m = 1) pattern {at}.",
    *("ln of a relative power", -11, -3, "a well-balanced {part}", "a lopsided {part}"),
)
_M3 = Meaning(
    "The power of the three-fold (m = 3) pattern {at}, from three arms or irregular structure.",
    *("ln of a relative power", -11, -4),
    *("little three-fold pattern in the {part}", "a strong three-fold pattern in the {part}"),
)
_PAIRED = Meaning(
    "How well the {scale} detail {at} matches that on the opposite side, as with a bar, two arms or an "
    "edge-on disc.",
    *("correlation", -1, 1, "unmatched detail across the {part}", "symmetric detail in the {part}"),
)
_UNPAIRED = Meaning(
    "How much the {scale} detail {at} differs from that on the opposite side.",
    *("ln of a contrast", -7, -2, "a smooth or symmetric {part}", "irregular detail in the {part}"),
)
_COHERENCE = Meaning(
    "How well neighbouring edges in the {scale} detail run parallel {at}.",
    *("share", 0, 1, "few parallel edges in the {part}", "parallel edges in the {part}"),
)
_CIRCULAR = Meaning(
    "How closely edges in the {scale} detail follow the elliptical outline {at}; negative if they run "
    "outwards.",
    *("mean cosine", -1, 1, "few concentric edges in the {part}", "concentric edges in the {part}"),
)
_WINDING = Meaning(
    "How consistently edges in the {scale} detail slant the way that the whole galaxy winds, {at}.",
    *("mean sine", -1, 1, "little spiral winding in the {part}", "spiral winding in the {part}"),
)
_PITCH = Meaning(
    "How much edges in the {scale} detail slant either way across the elliptical outline {at}; highest at "
    "45 degrees.",
    *("root mean square sine", 0, 1, "few slanting edges in the {part}", "slanting edges in the {part}"),
)
ZONAL = Zonal(
    {
        "winding_m2": (OUTSIDE, _WINDING_M2),
        "lopsidedness": (BETWEEN, _LOPSIDEDNESS),
        "m3": (BETWEEN, _M3),
        "paired_medium": (INSIDE, _PAIRED),
        "paired_coarse": (OUTSIDE, _PAIRED),
        "unpaired_medium": (ZONE_NAMES, _UNPAIRED),
        "coherence_fine": (INNERMOST, _COHERENCE),
        "circular_fine": (BETWEEN, _CIRCULAR),
        "winding_fine": (BETWEEN, _WINDING),
        "pitch_fine": (INNERMOST, _PITCH),
        "coherence_coarse": (INSIDE, _COHERENCE),
        "circular_coarse": (OUTSIDE, _CIRCULAR),
        "winding_coarse": (OUTSIDE, _WINDING),
        "pitch_coarse": (INSIDE, _PITCH),
    }
)
_ORDERS = np.repeat(np.eye(4, dtype=np.float32), (1, 1, 2, 7), axis=0)  # m = 1, 2, 3 to 4, and 5 to 11
POWER_FLOOR, TURNING_FLOOR, UNPAIRED_FLOOR, TRACE_FLOOR = 2e-5, 1e-4, 1e-3, 1e-4
SENSE_FLOOR, SENSE_SOFTNESS = 0.005, 0.02
TENSOR_BLUR = 0.85  # sigma, in pixels of the stamp at half size


def _measure(scene: Scene) -> np.ndarray:
    """All but `spirality` are by zone. A flat image gives the log of each floor, and otherwise zeros.

    The power of wave m is the mean of its |wave|², and its turning the mean imaginary part of the wave one
    ring out times the conjugate of the wave one ring in. The sense is the sum of turning / √power over the
    zones and over four groups of m: 1, 2, 3 to 4, and 5 to 11.

    - `spirality`: log |sense|.
    - `winding_m2`: turning / power for m = 2, times the sign of the sense, softened.
    - `lopsidedness`, `m3`: the log powers of m = 1 and 3.
    - `paired`, from -1 to 1: the mean product of detail with the far side's, over its power. Two grand arms
      are high.
    - `unpaired`: the log mean of |detail less the far side's|.

    The rest come from the structure tensor of scale 0 less scale 2 (`fine`) or 1 less 3 (`coarse`), as a
    vector (gx² - gy², 2 gx gy) over its trace. `coherence`, from 0 to 1, is its mean length. `circular`, from
    -1 to 1, is its part along the ellipse's normal, high where edges follow the ellipse. Of its part at 45
    degrees to that, `pitch` is the root mean square, and `winding` the mean, signed by the whole galaxy's.
    """
    frame = scene.frame
    waves = frame.waves[:, 1:]
    power = ZONES.T @ np.square(np.abs(waves)) + POWER_FLOOR
    turning = ZONES[1:-1].T @ (waves[2:] * waves[:-2].conj()).imag @ _ORDERS
    sense = float((turning / np.sqrt(power @ _ORDERS + TURNING_FLOOR)).sum())

    detail = frame.detail[1:]
    here, twin = detail[..., : ANGLES // 2], detail[..., ANGLES // 2 :]
    tensors = _gradient_products(frame.scale_space)
    # At half size, since they are blurred by more than a pixel anyway.
    small = cv2.resize(tensors.reshape(-1, SIDE), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    polar = frame.sample_coarsely(blur(small, TENSOR_BLUR).reshape(2, 3, SIDE // 2, SIDE // 2))
    edges = _edge_directions(polar, frame.radial_direction(coarse=True)) @ ZONES
    edges[:, 2] *= sense_of(edges[:, 2])
    edges[:, 3] = np.sqrt(edges[:, 3])
    zonal = ZONAL(
        [
            math.tanh(sense / SENSE_SOFTNESS) * turning[:, 1] / (power[:, 1] + TURNING_FLOOR),
            np.log(power[:, 0:3:2].T),
            zone_mean(here * twin) / frame.detail_power[1:],
            np.log(zone_mean(np.abs(here[0] - twin[0])) + UNPAIRED_FLOOR),
            edges,
        ]
    )
    return np.concatenate([[math.log(abs(sense) + SENSE_FLOOR)], zonal])


@kernel
def _gradient_products(scales: np.ndarray) -> np.ndarray:
    """For fine and for coarse detail: gx² - gy², 2 gx gy and gx² + gy², by Sobel's differences."""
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
                share = np.float32(1) / (tensors[scale, 2, ring, angle] + np.float32(TRACE_FLOOR))
                a, b = tensors[scale, 0, ring, angle] * share, tensors[scale, 1, ring, angle] * share
                turned = b * radial[0, angle] - a * radial[1, angle]
                coherence += math.sqrt(a * a + b * b)
                along += a * radial[0, angle] + b * radial[1, angle]
                oblique, squared = oblique + turned, squared + turned * turned
            for number, total in enumerate((coherence, along, oblique, squared)):
                means[scale, number, ring] = total / angles
    return means


FAMILY = Family("shape", {"spirality": _SPIRALITY, **ZONAL.meanings}, _measure)
