"""Undoing how a picture was rendered for the eye: in a colour map, or as a negative."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from galindex.images.cutout import GREY_BANDS, Cutout
from galindex.images.screening import middle, subsample
from galindex.parallel.compiled import kernel

COLOUR_MAPS = (
    *("viridis", "plasma", "inferno", "magma", "cividis", "turbo", "jet", "rainbow", "cubehelix", "hot"),
    *("afmhot", "gist_heat", "gnuplot", "gnuplot2", "CMRmap", "nipy_spectral", "gist_earth", "coolwarm"),
    *("Spectral", "RdBu", "Blues", "Reds", "Greens", "Oranges", "YlOrBr", "YlOrRd", "YlGnBu"),
)
VIVID_GAP, VIVID_SHARE = 70, 0.55  # between a pixel's greatest and least band: in levels, and of the greatest
TOLERANCE, ON_THE_MAP = 10, 0.8  # levels from the map, and the share of the colours that must be so near
VIVID_SKY, GREEN_GAP = 50, 15
LEAST_SPAN, MOST_COLOURS = 80, 200  # of the map's 256 entries; of those that are tried
LIGHT_SKY, SKY_SLACK = 96, 10
DIP_OVER_RISE, LEAST_DIP = 1.3, 4


def as_light(cutout: Cutout) -> tuple[Cutout, list[str]]:
    """A picture in which more light is brighter and any colour is real; and flags for what was undone."""
    if cutout.linear:
        return cutout, []
    flags = []
    if (table := _colour_map(cutout.pixels)) is not None:
        entries = _entries(cutout.pixels.reshape(-1, 3).astype(np.uint8), table)
        cutout = replace(cutout, pixels=entries.reshape(*cutout.pixels.shape[:2], 1), bands=GREY_BANDS)
        flags.append("false-colour")
    if _is_negative(cutout.pixels):
        positive = 255 - cutout.pixels
        cutout = replace(
            cutout, pixels=positive if cutout.valid is None else positive * cutout.valid[..., None]
        )
        flags.append("negative")
    return cutout, flags


def _is_negative(pixels: np.ndarray) -> bool:
    """The sky is light, and the middle dips below it, as a small galaxy or one that fills it would."""
    sample = np.sort(subsample(pixels)[..., pixels.shape[2] // 2], axis=None, kind="stable")
    if (sky := float(sample[len(sample) // 2])) < LIGHT_SKY:
        return False
    inner = cv2.blur(middle(pixels, 0.6).mean(axis=2, dtype=np.float32), (3, 3))
    least, median, most = np.quantile(inner, (0, 0.5, 1))
    has_dip = median - least > max(DIP_OVER_RISE * (most - median), LEAST_DIP)
    is_bowl = np.median(middle(inner, 0.25)) < median - SKY_SLACK and median < sky - SKY_SLACK
    return bool((has_dip or is_bowl) and LIGHT_SKY / 2 < median < sky + SKY_SLACK)


def _colour_map(pixels: np.ndarray) -> np.ndarray | None:
    """The colour map that the picture's colours lie along, as 256 rows of blue, green and red."""
    if pixels.shape[2] != 3:
        return None
    colours = _distinct_colours(pixels if pixels.dtype == np.uint8 else pixels.astype(np.uint8))
    if not len(colours):
        return None
    colours = colours[:: 1 + len(colours) // MOST_COLOURS].copy()
    # No real sky is vivid, so then colours that JPEG has smeared may lie further from the map.
    sky = np.sort(subsample(pixels).reshape(-1, 3).T, kind="stable")
    best = tolerance = float(TOLERANCE * (2 if np.ptp(sky[:, sky.shape[1] // 2]) > VIVID_SKY else 1))
    found = None
    for table in _tables():
        if _share_near(colours, table, tolerance) > ON_THE_MAP:
            entries = _entries(colours, table)
            miss = float(np.linalg.norm(table[entries] - colours, axis=1).mean())
            if miss < best and np.ptp(entries) > LEAST_SPAN:
                best, found = miss, table
    return found


@cache
def _tables() -> list[np.ndarray]:
    from matplotlib import colormaps

    return [colormaps[name](np.arange(256), bytes=True)[:, 2::-1].astype(np.float32) for name in COLOUR_MAPS]


@kernel
def _distinct_colours(pixels: np.ndarray) -> np.ndarray:
    """One pixel of each colour, so that the sky does not outvote the galaxy.

    None if the picture looks natural, which spares importing the colour maps.
    """
    seen, colours, count, vivid = np.zeros(1 << 15, np.bool_), np.empty((4 * MOST_COLOURS, 3), np.uint8), 0, 0
    height, width = pixels.shape[:2]
    for row in range(height // 8, height - height // 8, 1 + height // 48):
        for column in range(width // 8, width - width // 8, 1 + width // 48):
            blue, green, red = pixels[row, column, 0], pixels[row, column, 1], pixels[row, column, 2]
            cell = np.uint32((blue >> 3) << 10 | (green >> 3) << 5 | red >> 3)
            if not seen[cell] and count < len(colours):
                seen[cell], colours[count] = True, pixels[row, column]
                count, greatest = count + 1, max(blue, green, red)
                vivid += greatest - min(blue, green, red) > max(VIVID_GAP, VIVID_SHARE * greatest)
                vivid += 3 * (green > max(blue, red) + GREEN_GAP)  # no starlight is green
    is_light = pixels[0, 0].min() > 2 * LIGHT_SKY
    return colours[: count if 4 * vivid > count or is_light else 0]


@kernel
def _nearest(colour: np.ndarray, table: np.ndarray) -> tuple[int, float]:
    best, least = 0, np.inf
    for entry in range(len(table)):
        miss = (
            (table[entry, 0] - colour[0]) ** 2
            + (table[entry, 1] - colour[1]) ** 2
            + (table[entry, 2] - colour[2]) ** 2
        )
        if miss < least:
            best, least = entry, miss
    return best, least


@kernel
def _share_near(colours: np.ndarray, table: np.ndarray, tolerance: float) -> float:
    far = 0
    for colour in colours:
        far += _nearest(colour, table)[1] > 3 * tolerance**2
        if far > (1 - ON_THE_MAP) * len(colours):
            return 0.0
    return 1 - far / len(colours)


@kernel
def _entries(colours: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Each colour's nearest entry. A picture has few colours, so answers are remembered."""
    entries = np.empty(len(colours), np.uint8)
    keys, answers = np.full(4093, -1, np.int32), np.empty(4093, np.uint8)
    for pixel in range(len(colours)):
        key = (
            np.int32(colours[pixel, 0]) << 16 | np.int32(colours[pixel, 1]) << 8 | np.int32(colours[pixel, 2])
        )
        slot = key % len(keys)
        if keys[slot] != key:
            keys[slot], answers[slot] = key, _nearest(colours[pixel], table)[0]
        entries[pixel] = answers[slot]
    return entries
