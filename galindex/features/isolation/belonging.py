"""Which peaks are parts of an object, and which are its neighbours. Distances are in its Petrosian radii."""

import math
from typing import NamedTuple

import numpy as np

from galindex.features.isolation.surroundings import Surroundings
from galindex.features.profiles import Oval

BODY_RADII = 1.5
KNOT_DISTANCE, KNOT_SHARE = 1.4, 0.1  # a knot has less than this share of the object's light
FELLOW_KNOTS = 2  # a brighter point is one more knot, if so many others are half as high
BUMP_DISTANCE, BUMP_SADDLE = 2.0, 0.55  # a bump's saddle is over this share of its height
MERGER_DISTANCE, DISTANT_SHARE = 1.8, 0.2  # beyond the knots, a companion has this share or more
SECOND_SHARE, SECOND_SADDLE = 0.45, 0.8  # a bump that has so much of the light is a second nucleus
BRIDGE = 0.08  # its saddle is over this share of the lower peak
# The sharper a peak (its sigma in pixels), the more light it may have, over a Gaussian's, and be a star.
STAR_WIDTHS, STAR_WINGS, STAR_CONTRAST = (1.2, 1.6, 3.0), (2.0, 1.3, 1.05), 3.0
OUTSHINING, DAZZLING, WIDER = 1.3, 8.0, 1.2  # times the object's height, for a wider neighbour and for any
DWARFING, LOOMING = 4.0, 1.5  # times the object's light, for a neighbour and for a slope at the edge
HALO_SHARE, HALO_DISTANCE = 0.1, 2.0  # a halo matters from this share of the light, at this distance


class Verdicts(NamedTuple):
    """Which peaks are neighbours, and which of those have halos that matter; and if the object is a pair."""

    is_neighbour: np.ndarray
    is_large: np.ndarray
    has_companion: bool


def centre_and_dominant(around: Surroundings) -> tuple[np.ndarray, np.ndarray]:
    """Which peaks are the object's very own, and which so outshine it that they must be taken out first."""
    peaks, aim = around.peaks, around.aim
    distance = aim.oval.radii(peaks.x, peaks.y)
    if aim.is_anchored:
        is_centre = distance < 1.5 + aim.radius / 2
        needed = np.where(peaks.width > WIDER * aim.radius, OUTSHINING, DAZZLING)
        looms = around.is_on_edge & (peaks.flux > LOOMING * peaks.light[is_centre].sum()) & is_centre.any()
        return is_centre, ~is_centre & (looms | (peaks.height > needed * max(around.height, around.noise)))
    is_centre = distance < (1.1 * aim.radius if aim.is_multiple else 1.5 + aim.radius / 8)
    if (own := peaks.basins[round(aim.oval.y), round(aim.oval.x)]) >= 0 and not is_centre.any():
        is_centre[own] = peaks.height[own] < STAR_CONTRAST * around.height
    is_inside = is_centre | (distance < aim.radius)
    return is_centre, ~is_inside & (peaks.flux > DWARFING * peaks.flux[is_inside].sum()) & is_inside.any()


def judge(
    around: Surroundings, is_centre: np.ndarray, paired: np.ndarray, oval: Oval, radius: float
) -> Verdicts:
    """`paired` is the light that is surely the object's, with its shape and Petrosian radius."""
    peaks = around.peaks
    body = max(float(paired[oval.on(paired.shape) < BODY_RADII * radius].sum()), 1e-12)
    share = peaks.light / body
    distance = oval._replace(axis_ratio=(1 + 2 * oval.axis_ratio) / 3).radii(peaks.x, peaks.y) / radius
    is_knot = (share < KNOT_SHARE) & (distance < KNOT_DISTANCE)
    is_part = is_centre | is_knot | (peaks.saddle > BUMP_SADDLE * peaks.height) & (distance < BUMP_DISTANCE)
    knots, nuclei = peaks.height[is_knot & ~is_centre], int(is_centre.any())
    is_second = (peaks.flux > SECOND_SHARE * body) & (peaks.saddle < SECOND_SADDLE * peaks.height)
    nuclei += int(np.count_nonzero(is_part & ~is_centre & is_second)) if len(knots) < FELLOW_KNOTS + 2 else 0
    own_saddle = peaks.saddle[is_centre].max() if is_centre.any() else around.height / 2
    for number in np.flatnonzero(~is_part & (share >= KNOT_SHARE) & (not around.aim.is_anchored)).tolist():
        height, reach = (
            peaks.height[number],
            MERGER_DISTANCE if share[number] > DISTANT_SHARE else KNOT_DISTANCE,
        )
        saddle = max(peaks.saddle[number], own_saddle * (height > around.height))  # the lower peak has it
        is_near = math.dist((peaks.x[number], peaks.y[number]), oval[:2]) < reach * radius
        if is_near and saddle > BRIDGE * min(height, around.height):
            is_fellow = np.count_nonzero(knots > height / 2) >= FELLOW_KNOTS
            is_part[number] = is_fellow or not _is_star(around, number, paired, share[number])
            is_beside = not is_centre.any() and height > STAR_CONTRAST * around.height
            nuclei += (is_part[number] and not is_fellow) * (1 + is_beside)
    is_large = peaks.flux > HALO_SHARE * body * np.maximum(distance / HALO_DISTANCE, 1) ** 4
    return Verdicts(~is_part, is_large & ~is_part, bool(nuclei > 1))


def _is_star(around: Surroundings, number: int, paired: np.ndarray, share: float) -> bool:
    peaks = around.peaks
    width, beneath = peaks.width[number], paired[int(peaks.y[number]), int(peaks.x[number])]
    own_width = math.sqrt(max(width**2 - 1, 0))  # less the smoothing
    own_width *= around.grid.step if own_width > 1 else 1  # below that, blocks cannot tell
    if own_width > STAR_WIDTHS[-1] + (share > DWARFING) or peaks.height[number] < STAR_CONTRAST * beneath:
        return False
    if share > DWARFING:  # so bright a star shows wide wings
        return True
    unpaired = (around.smooth - paired)[peaks.basins == number]
    gaussian = 2 * math.pi * width**2 * unpaired.max()
    return bool(unpaired.sum() < np.interp(own_width, STAR_WIDTHS, STAR_WINGS) * gaussian)
