"""What lies behind the objects of a frame: its gaps, its sky, the sky's slope, and its noise."""

import math

import cv2
import numpy as np

from galindex.features.grid import Grid
from galindex.features.locating import SKY_SHARE, inwards
from galindex.parallel.compiled import kernel

HOLE_BLUR, HOLE_SUPPORT = 2, 0.02  # a gap is patched where so much of the blur's weight is on data
CLIP_ROUNDS, CLIP_SIGMAS, MAD_TO_SIGMA = 3, 3, 1.4826
NOISE_LAG, NOISE_POINTS = 3, 48  # resampling and JPEG tie pixels that are closer than the lag
SLOPE_POINTS, SLOPE_ROUNDS, SLOPE_HOLE = 16, 6, 0.6  # a side's points; the share of the frame left out
# What a slope leaves of the difference between opposite sides: it is taken out in part, and then wholly.
SLOPE_EXPLAINS, SLOPE_IS_SURE = 0.45, 0.25
PIT_NOISES, PIT_STEP, LEAST_NOISE = 30, 0.3, 1e-4  # a pit is parted from other pixels by a step of its depth
SKY_CELLS = 6  # along the shorter side
HOPELESS, LEAST_PAIRS = 0.8, 20


def patch_holes(
    pixels: np.ndarray, valid: np.ndarray, *, rims: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Fill small gaps from their surroundings. Wide ones stay black, and are treated like padding.

    With `rims`, the edge of a wide gap is filled too, and so passes for sky that has no noise.
    """
    weight = cv2.GaussianBlur(valid.astype(np.float32), (0, 0), HOLE_BLUR)
    around = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), HOLE_BLUR).reshape(pixels.shape)
    holes = ~valid & (weight > HOLE_SUPPORT)
    if not rims:
        wide = (~valid & ~holes).view(np.uint8)
        holes &= cv2.dilate(wide, np.ones((4 * HOLE_BLUR + 1,) * 2, np.uint8)) == 0
    patched = pixels.astype(np.float32)
    patched[holes] = around[holes] / weight[holes, None]
    return patched, valid | holes


def above_sky(
    pixels: np.ndarray, valid: np.ndarray | None, sample_side: int
) -> tuple[np.ndarray, float, float]:
    """The flux less each band's sky, over its greatest size; its band mean's scatter; and that size."""
    every = (slice(None, None, 1 + max(pixels.shape) // sample_side),) * 2
    sample = pixels[every]
    outer = inwards(*sample.shape[:2])
    if valid is not None and valid[every].any():
        outer = outer[valid[every].ravel()[outer]]
    values = sample.reshape(-1, sample.shape[2]).take(outer[: max(1, int(SKY_SHARE * len(outer)))], axis=0)
    bands = values.T.astype(np.float64, order="C")
    mean = bands.sum(axis=0) / len(bands)
    kept = np.sort(mean)
    for _ in range(CLIP_ROUNDS):  # clip away the sources
        offsets = np.abs(kept - _middle(kept))
        noise = MAD_TO_SIGMA * float(_middle(np.sort(offsets)))
        kept = kept[offsets <= CLIP_SIGMAS * noise]
    levels = _middle(np.sort(bands.compress((kept[0] <= mean) & (mean <= kept[-1]), axis=1)).T)
    sky = np.tile(levels.astype(np.float32), pixels.shape[1])
    flux = (pixels.reshape(len(pixels), -1) - sky).reshape(pixels.shape)
    if valid is not None:
        flux *= valid[..., None]
    size = float(max(flux.max(), -flux.min())) or 1.0
    return np.divide(flux, np.float32(size), out=flux), noise / size, size


def _middle(ordered: np.ndarray) -> np.ndarray:
    """The median. NumPy sorts several times faster than it finds one."""
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def pits(flux: np.ndarray, noise: float) -> np.ndarray | None:
    """Pixels far below all others, such as the -999 that marks a bad column. `flux` has no sky."""
    depth = np.float32(PIT_NOISES * max(noise, LEAST_NOISE))
    if flux.min() > -depth:
        return None
    low = np.append(np.sort(flux[flux < -depth / 3]), -depth / 3)
    [steps] = np.nonzero(np.diff(low) > np.maximum(depth / 2, -PIT_STEP * low[:-1]))
    return np.asarray((flux <= low[steps[-1]]).any(axis=2)) if len(steps) else None


def noise_of(light: np.ndarray, lag: int = NOISE_LAG) -> float:
    """A pixel's scatter, from second differences both ways, which neither slopes nor halos inflate."""
    bends = np.sort(_bends(light, min(lag, (min(light.shape) - 1) // 2)))
    if not len(bends):
        return 0.0
    count = len(bends)
    if not bends[count // 2]:  # most pixels are equal, as where few photons came
        return math.sqrt(float(bends @ bends) / count)
    for _ in range(CLIP_ROUNDS):  # clip away the sources
        count = int(bends.searchsorted(CLIP_SIGMAS * MAD_TO_SIGMA * bends[count // 2], "right"))
    return MAD_TO_SIGMA * float(bends[count // 2])


@kernel
def _bends(light: np.ndarray, lag: int) -> np.ndarray:
    """At points spread over the image. NaN is a gap."""
    step = 1 + int(math.sqrt(light.size) / NOISE_POINTS)
    bends, count = np.empty((len(light) // step + 1) * (light.shape[1] // step + 1), np.float32), 0
    for row in range(lag, len(light) - lag, step):
        for x in range(lag, light.shape[1] - lag, step):
            bend = 0.0
            for y, weight in ((row - lag, 1.0), (row, -2.0), (row + lag, 1.0)):
                bend += weight * (light[y, x - lag] - 2 * light[y, x] + light[y, x + lag])
            bends[count] = abs(bend) / 6
            count += not math.isnan(bend)
    return bends[:count]


def unevenness(residual: np.ndarray, share: float = 0.5) -> float:
    """How far an image strays from 0 on large scales: a quantile of the means of its parts. No NaN."""
    side = min(residual.shape) // SKY_CELLS or 1
    cells = Grid(0, 0, side, len(residual) // side, residual.shape[1] // side).cut(residual)
    return float(np.sort(np.abs(cells), axis=None)[int(share * cells.size)])


def levelled(pixels: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """Without the sky's slope, if it clearly has one."""
    slopes, left = sky_slope(pixels)
    share = min((SLOPE_EXPLAINS - left) / (SLOPE_EXPLAINS - SLOPE_IS_SURE), 1)
    if not share > 0:
        return pixels
    flat = pixels - tilt(pixels.shape, np.float32(share) * slopes)
    flat[~np.asarray(pixels.any(axis=2) if valid is None else valid)] = 0
    return flat


def tilt(shape: tuple[int, ...], slopes: np.ndarray) -> np.ndarray:
    """The plane of each band, which is 0 in the middle of the frame."""
    down, across = (np.arange(side, dtype=np.float32) - np.float32((side - 1) / 2) for side in shape[:2])
    return np.multiply.outer(across, slopes[0]) + np.multiply.outer(down, slopes[1])[:, None]


@kernel
def sky_slope(pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """(2, bands): the change with each column and row; and the share of the imbalance that this leaves.

    It is fitted to differences between opposite points of the outskirts, in which a galaxy's own light
    cancels. The weights make it a median, which passes over stars. Black and NaN are gaps.
    """
    height, width, bands = pixels.shape
    places, changes = np.empty((SLOPE_POINTS**2, 2)), np.zeros((SLOPE_POINTS**2, bands + 1))
    count = 0
    for point in range(SLOPE_POINTS**2 // 2):
        down, across = point // SLOPE_POINTS / (SLOPE_POINTS - 1), point % SLOPE_POINTS / (SLOPE_POINTS - 1)
        if math.hypot(down - 0.5, across - 0.5) < SLOPE_HOLE / 2:
            continue
        top, left, is_whole = int(down * (height - 3)), int(across * (width - 3)), True
        changes[count] = 0
        for y in range(top, top + 3):
            for x in range(left, left + 3):
                here = there = 0.0
                for band in range(bands):
                    near, far = np.float32(pixels[y, x, band]), np.float32(pixels[-1 - y, -1 - x, band])
                    here, there = here + abs(float(near)), there + abs(float(far))
                    changes[count, band] += (near - far) / 9
                    changes[count, bands] += (near - far) / (9 * bands)
                is_whole &= here > 0 and there > 0
        places[count, 0], places[count, 1] = 2 * left + 3 - width, 2 * top + 3 - height
        count += is_whole
    slopes = np.zeros((2, bands + 1), np.float32)
    misses = np.abs(changes[:count, bands])
    before = typical = np.sort(misses)[count // 2] if count >= LEAST_PAIRS else 0.0
    for done in range(SLOPE_ROUNDS):
        if not typical > 0 or (done > 1 and typical > HOPELESS * before):
            break
        xx = xy = yy = 0.0
        sums = np.zeros((2, bands + 1))
        for pair in range(count):
            weight, dx, dy = (1 + (misses[pair] / (3 * typical)) ** 2) ** -2, places[pair, 0], places[pair, 1]
            xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
            for band in range(bands + 1):
                sums[0, band] += weight * dx * changes[pair, band]
                sums[1, band] += weight * dy * changes[pair, band]
        if not xx * yy > 1.001 * xy * xy:
            break
        for band in range(bands + 1):
            slopes[0, band] = (yy * sums[0, band] - xy * sums[1, band]) / (xx * yy - xy * xy)
            slopes[1, band] = (xx * sums[1, band] - xy * sums[0, band]) / (xx * yy - xy * xy)
        for pair in range(count):
            fitted = places[pair, 0] * slopes[0, bands] + places[pair, 1] * slopes[1, bands]
            misses[pair] = abs(changes[pair, bands] - fitted)
        typical = np.sort(misses)[count // 2]
    return slopes[:, :bands].copy(), typical / before if before > 0 else 1.0
