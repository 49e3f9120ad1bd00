"""Rings and lenses: bumps, gaps and shelves in the light that run all the way round."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import ANGLES, RADII, RINGS, STEPS, ring_mean
from galindex.features.locating import blur_matrix
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.wording import SCALE_WORDS, place

_BUMPS = blur_matrix(RINGS, 0.8) - blur_matrix(RINGS, 3.0)
INNER, OUTER, GAP, SLOPED, CLOSED = slice(6, 16), slice(12, 25), slice(4, 20), slice(5, 21), slice(6, 24)
CUSP_STEPS = {"fine": 3, "medium": 2, "coarse": 1}


def _measure(scene: Scene) -> np.ndarray:
    """Contrasts in log light, of about ±1 at most. A flat image gives zeros.

    A bump is log light blurred along the radius by 0.8 rings, less the same blurred by 3. Rings are
    inclusive.

    - `inner`, `outer`: the highest ring mean of the bumps, in rings 6 to 15 and 12 to 24.
    - `gap`: its lowest, in rings 4 to 19.
    - `shelf`, `cliff`: the greatest and least change of mean log light from one ring to the next, from 5 to
      20.
    - `closed`: along each diameter, the highest bump in rings 6 to 23 that both sides have, averaged over the
      diameters. So it finds oval rings, and ignores single arms.
    - `cusp_fine`, `cusp_medium`, `cusp_coarse`: the mean of that band-pass in steps 3, 2 and 1, high for a
      sharply peaked centre.
    """
    frame = scene.frame
    bumps = _BUMPS @ frame.log_light
    by_ring, slopes = ring_mean(bumps), np.diff(ring_mean(frame.log_light)[SLOPED])
    both_sides = np.minimum(bumps[CLOSED, : ANGLES // 2], bumps[CLOSED, ANGLES // 2 :])
    closed = both_sides.max(axis=0).sum() / (ANGLES // 2)
    curvature = ring_mean(frame.band_passes) @ STEPS
    cusps = [curvature[scale, step - 1] for scale, step in enumerate(CUSP_STEPS.values())]
    return np.array(
        [
            by_ring[INNER].max(),
            by_ring[OUTER].max(),
            by_ring[GAP].min(),
            slopes.max(),
            slopes.min(),
            closed,
            *cusps,
        ]
    )


def _within(rings: slice, template: Meaning) -> Meaning:
    return template.filled(**place(RADII[rings.start], RADII[rings.stop - 1]))


_BUMP = Meaning(
    "The highest bump in the radial profile {span}, as from a ring, a lens or arms.",
    *("ln of a ratio", -0.05, 0.2, "no bump of light in the {part}", "a bump of light in the {part}"),
)
_GAP = Meaning(
    "The deepest dip in the radial profile {span}, as inside a ring or around a bulge; deeper is more "
    "negative.",
    *("ln of a ratio", -0.15, 0.05, "a dip in the light profile", "no dip in the light profile"),
)
_SHELF = Meaning(
    "The shallowest slope of the radial profile {span}, positive if the light rises outwards.",
    *("ln of a ratio per radial step", -0.1, 0.1),
    *("light that fades steadily outwards", "a flat stretch in the light profile"),
)
_CLIFF = Meaning(
    "The steepest slope of the radial profile {span}; steeper is more negative.",
    *("ln of a ratio per radial step", -0.25, 0),
    *("a steep drop in the light profile", "no steep drop in the light profile"),
)
_CLOSED = Meaning(
    "The height of a bump of light that closes in a circle or an oval, anywhere {span}.",
    *("ln of a ratio", 0, 0.2, "no bump all the way round", "a bump or shoulder all the way round"),
)
_CUSP = Meaning(
    "How far the light {at} stands above a {scale} blur of itself, as in a sharp nucleus or a thin disc.",
    *("ln of a ratio", -0.05, 0.5, "a broad, flat {part}", "a peaked or thin {part}"),
)
MEANINGS = {
    "inner": _within(INNER, _BUMP),
    "outer": _within(OUTER, _BUMP),
    "gap": _within(GAP, _GAP),
    "shelf": _within(SLOPED, _SHELF),
    "cliff": _within(SLOPED, _CLIFF),
    "closed": _within(CLOSED, _CLOSED),
    **{
        f"cusp_{scale}": _CUSP.filled(**place(RADII @ STEPS[:, step - 1]), scale=SCALE_WORDS[scale])
        for scale, step in CUSP_STEPS.items()
    },
}
FAMILY = Family("shape", MEANINGS, _measure)
