"""Dust lanes and star-forming knots: patches of colour, and how they go with the light. NaN for one band."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import BETWEEN, INSIDE, OUTSIDE, ZONE_NAMES, Zonal, ring_mean, zone_mean
from galindex.features.scene import Scene
from galindex.features.stamp import blur

ZONAL = Zonal(
    {
        "patchiness": ZONE_NAMES[:2],
        "broad_patchiness": INSIDE,
        "green_patchiness": ("outer",),
        "dark_and_red": INSIDE,
        "bright_and_blue": BETWEEN,
        "red_with_light": OUTSIDE,
        "reddening_slope": OUTSIDE,
    }
)


def _measure(scene: Scene) -> np.ndarray:
    """`patchiness` is the log variance of colour around each ring.

    `dark_and_red` marks dust and `bright_and_blue` young stars, as log strengths. `red_with_light` is the
    correlation of redness with coarse detail, and `reddening_slope` the slope of one against the other.
    """
    frame = scene.frame
    if len(frame.stamp.bands) == 1:
        return np.full(len(ZONAL.names), np.nan)
    blue, green, red = frame.stamp.bands
    maps = np.empty_like(frame.stamp.bands)
    blur((red - blue) / frame.raised, 0.85, maps[1])
    np.subtract(maps[1], blur(maps[1], 2.4), out=maps[0])
    blur((green - frame.stamp.light) / frame.raised, 0.85, maps[2])
    colours = frame.sample(maps)
    colours -= ring_mean(colours)[..., None]
    variance, patches = zone_mean(colours * colours) + 1e-5, colours[0]
    opposed = np.maximum(-frame.detail[1] * patches, 0)
    dusty = zone_mean(opposed * (patches > 0))
    together = zone_mean(frame.detail[2] * patches)
    return ZONAL(
        [
            np.log(variance),
            np.log(np.array([dusty, np.maximum(zone_mean(opposed) - dusty, 0)]) + 1e-5),
            together / np.sqrt(variance[0] * frame.detail_power[2]),
            together / (frame.detail_power[2] + 1e-4),
        ]
    )


FAMILY = Family("colour", ZONAL.names, _measure)
