"""An isolated object's morphology in the frame's own pixels, since blocks would blur noise and clumps."""

import math

import cv2
import numpy as np

from galindex.features.background import noise_of
from galindex.features.grid import Grid
from galindex.features.isolation.isolating import Isolated
from galindex.features.isolation.surroundings import NOISE_OVER_SMOOTHED
from galindex.features.morphology import APERTURE, Morphology, on_pixels
from galindex.features.profiles import Oval, centred, shaped

FINEST_SIDE, SKY_PATCH = 220, 48  # pixels
CENTROID_RADII = 2.3
CLEAR = 1.5  # times the noise
LOPSIDED = 0.1  # Petrosian radii from the centre to the centroid


def close_morphology(
    alone: Isolated, frame: np.ndarray, light: np.ndarray, oval: Oval, petrosian: float
) -> Morphology:
    """`frame` is the whole band mean. `light` has no sky, and is on the grid with the rest."""
    middle = centred(light, oval, CENTROID_RADII * petrosian)
    shift = math.hypot(middle.x - oval.x, middle.y - oval.y)
    if shift > LOPSIDED * petrosian:
        middle = shaped(light, middle, APERTURE * (petrosian + shift), 3)
    side, step = 2 * math.ceil(APERTURE * (petrosian + 2 * shift) + 2) + 1, alone.grid.step
    part = Grid.about(middle.x, middle.y, side)
    near, unusable = part.cut(light, 0), part.cut(alone.gaps | alone.masked, True)
    zoom = max(n for n in range(1, step + 1) if step % n == 0 and (n == 1 or n * side <= FINEST_SIDE))
    finer = Grid(*alone.grid.part(part)[:2], step // zoom, side * zoom, side * zoom)
    if zoom > 1:  # the detail that the blocks averaged away is put back
        fine = finer.cut(frame)
        change = near - cv2.resize(fine, near.shape, interpolation=cv2.INTER_AREA)
        fine += cv2.resize(
            np.where(unusable, change[~unusable].mean(), change) if unusable.any() else change,
            fine.shape,
        )
        if unusable.any():
            unusable = cv2.resize(unusable.view(np.uint8), fine.shape, interpolation=cv2.INTER_NEAREST).view(
                bool
            )
            fine = np.where(unusable, cv2.resize(near, fine.shape), fine)
        near = fine
    x, y = finer.on_grid(*alone.grid.in_frame(middle.x, middle.y))
    sky = _sky_patch(alone, frame, zoom)
    return on_pixels(near, middle._replace(x=x, y=y), unusable if unusable.any() else None, sky)


def _sky_patch(alone: Isolated, frame: np.ndarray, zoom: int) -> np.ndarray:
    """The darkest square without gaps, less any slope."""
    side = min(max(SKY_PATCH // zoom, 4), min(alone.gaps.shape) // 3 + 1)
    busy = np.where(
        alone.gaps | alone.masked, np.float32(1e3 * (alone.around.height + alone.around.noise)), alone.light
    )
    means = cv2.blur(busy, (side, side), anchor=(0, 0))[: 1 - side, : 1 - side]
    row, column = divmod(int(means.argmin()), means.shape[1])
    left, top, step, *_ = alone.grid.part(Grid(column, row, 1, side, side))
    patch = Grid(left, top, step // zoom, side * zoom, side * zoom).cut(frame)
    patch[np.isnan(patch)] = 0
    ramp = np.arange(len(patch), dtype=np.float32) - np.float32((len(patch) - 1) / 2)
    across, down = (
        ramp
        * (np.array([(patch @ ramp).sum(), (ramp @ patch).sum()]) / (len(patch) * (ramp @ ramp)))[:, None]
    )
    patch = patch - across - down[:, None]
    # In a crowded frame no square is clear, and what it shows must not pass for noise.
    scatter, expected = float(patch.std()), NOISE_OVER_SMOOTHED * alone.around.noise * zoom
    return (
        patch * np.float32(min(noise_of(patch), expected) / scatter) if scatter > CLEAR * expected else patch
    )
