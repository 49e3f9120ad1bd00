"""Find the objects in a wide field, and the size of box that each needs."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import h_maxima
from skimage.segmentation import watershed

from galindex.images.finishing import fill_values
from galindex.images.raster import Raster

Tile = tuple[slice, slice]

TILE_SIDE = 2048
TILE_OVERLAP = 256
SKY_CELL = 256
SMOOTHING = 1.5  # pixels
THRESHOLD = 3  # times the noise of the smoothed image
MIN_PEAK = 2  # times the threshold
MIN_AREA = 80  # pixels; a smaller object shows no shape
PEAK_OVER_SADDLE = 3
SIDE_PER_RADIUS = 3
MIN_BOX, MAX_BOX = 32, 2048


def tiles(shape: tuple[int, int]) -> Iterator[Tile]:
    for top, left in product(range(0, shape[0], TILE_SIDE), range(0, shape[1], TILE_SIDE)):
        yield slice(top, top + TILE_SIDE), slice(left, left + TILE_SIDE)


def detect_objects(field: Raster, tile: Tile) -> list[tuple[int, int, int]]:
    """The x, y and box side of each object centred in the tile, from the top down."""
    rows, columns = (slice(max(span.start - TILE_OVERLAP, 0), span.stop + TILE_OVERLAP) for span in tile)
    light = _significance(field.window(rows, columns), field.linear)
    islands, _ = ndimage.label(light > 1)
    found = []
    for number, box in enumerate(ndimage.find_objects(islands), 1):
        for weights in _deblend(np.where(islands[box] == number, light[box], 0)):
            y, x = ndimage.center_of_mass(weights**2)
            column, row = round(x) + box[1].start + columns.start, round(y) + box[0].start + rows.start
            if tile[0].start <= row < tile[0].stop and tile[1].start <= column < tile[1].stop:
                found.append((column, row, _side(weights, x, y)))
    return sorted(found, key=lambda item: (item[1], item[0]))


def fitting_size(field: Raster, x: float, y: float) -> int:
    """The side of a box for the object at a point, measured in a window that grows until it holds it."""
    window = 4 * MIN_BOX
    while True:
        light = _significance(field.box(x, y, window), field.linear)
        centre = (window - 1) / 2
        distance = np.hypot(*(np.indices(light.shape) - centre))
        islands, _ = ndimage.label(light > 1)
        nearest = np.unravel_index(np.argmin(np.where(islands > 0, distance, np.inf)), light.shape)
        if not islands[nearest] or distance[nearest] > MIN_BOX / 4:
            return 2 * MIN_BOX  # Nothing is seen there; it may be faint, or have no centre.
        island = np.where(islands == islands[nearest], light, 0)
        own = next((part for part in _deblend(island) if part[nearest]), island)
        side = _side(own, centre, centre)
        # An object that fills much of the window raises the sky's estimate, and so looks too small.
        if side < 0.75 * window or window >= min(MAX_BOX, 2 * max(field.shape)):
            return side
        window *= 2


def _side(weights: np.ndarray, x: float, y: float) -> int:
    rows, columns = np.nonzero(weights)
    radius = np.percentile(np.hypot(columns - x, rows - y), 99)
    return int(np.clip(SIDE_PER_RADIUS * radius, MIN_BOX, MAX_BOX)) | 1  # Odd, to have a central pixel.


def _significance(pixels: np.ndarray, linear: bool) -> np.ndarray:
    """The smoothed light of all bands above the sky, in units of the detection threshold."""
    values = np.nan_to_num(pixels.astype(np.float64), nan=0, posinf=0, neginf=0)
    missing = ~np.isfinite(pixels) | (fill_values(values) if linear else False)
    light = np.zeros(pixels.shape[:2])
    for band in range(pixels.shape[2]):
        if not missing[..., band].all():
            plane = np.where(missing[..., band], np.nan, values[..., band])
            light += np.nan_to_num(plane - _sky(plane))
    smooth = cv2.GaussianBlur(light, (0, 0), SMOOTHING)
    noise = _noise(np.where(missing.all(axis=2), np.nan, smooth))
    if np.isnan(noise) or smooth.max() <= 0:
        return np.zeros_like(smooth)
    level = np.median(smooth[::2, ::2][~missing[::2, ::2].all(axis=2)])
    # Compression flattens a picture's sky, and a model has no noise at all.
    floor = smooth.max() * 1e-6 if linear else pixels.shape[2]
    return (smooth - level) / (THRESHOLD * max(noise, floor))


def _noise(smooth: np.ndarray) -> float:
    """From second differences, which the slope of a galaxy that fills the window does not inflate."""
    step = round(4 * SMOOTHING)
    curvature = np.diff(smooth[::2, ::step], n=2, axis=1)
    return float(1.4826 * np.nanmedian(np.abs(curvature)) / np.sqrt(6))


def _sky(plane: np.ndarray) -> np.ndarray:
    """Medians of large cells, filtered so that one big galaxy does not pass for sky."""
    down, across = (max(1, side // SKY_CELL) for side in plane.shape)
    sample = plane[::2, ::2] if down * across > 1 else plane
    cells = np.array(
        [
            [np.nanmedian(cell) for cell in np.array_split(strip, across, axis=1)]
            for strip in np.array_split(sample, down)
        ]
    )
    cells = ndimage.median_filter(np.nan_to_num(cells, nan=np.nanmedian(cells)), 3, mode="nearest")
    return cv2.resize(cells, plane.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _deblend(island: np.ndarray) -> Iterator[np.ndarray]:
    """Split an island at deep saddles. Yields the light of each object, with zero elsewhere."""
    inside = island > 0
    if inside.sum() < MIN_AREA or island.max() < MIN_PEAK:
        return
    parts, count = inside.astype(np.int32), 1
    if inside.sum() >= 2 * MIN_AREA and island.max() > PEAK_OVER_SADDLE:
        height = np.log(np.pad(np.maximum(island, 1), 1))
        peaks, count = ndimage.label(h_maxima(height, np.log(PEAK_OVER_SADDLE))[1:-1, 1:-1], np.ones((3, 3)))
        if count > 1:
            parts = watershed(-island, peaks, mask=inside)
    for number in range(1, max(count, 1) + 1):
        if np.count_nonzero(own := parts == number) >= MIN_AREA:
            yield np.where(own, island, 0)
