"""The peaks of an image, and the pixels that slope down from each."""

from typing import NamedTuple

import numpy as np

from galindex.parallel.compiled import kernel

THRESHOLD, PROMINENCE = 1.5, 4.5  # times the noise
LEAST_DIP = 0.05  # of a peak's height


class Peaks(NamedTuple):
    """One value for each peak, from the highest down.

    Attributes:
        saddle: The level at which it meets a higher peak, or else the threshold.
        area, light: Its own pixels above the saddle, and their light above it.
        width: The sigma of a Gaussian that is as wide, halfway from the saddle to the top.
        flux: All the light of its own pixels.
        basins: For each pixel the number of its peak, or -1 for the sky.
    """

    x: np.ndarray
    y: np.ndarray
    height: np.ndarray
    saddle: np.ndarray
    area: np.ndarray
    light: np.ndarray
    width: np.ndarray
    flux: np.ndarray
    basins: np.ndarray

    def within(self, reaches: np.ndarray) -> np.ndarray:
        """1 for each pixel that is nearer to its peak than that peak's reach."""
        return _within(np.ascontiguousarray(self.basins), self.x.copy(), self.y.copy(), reaches)


def find_peaks(smooth: np.ndarray, noise: float) -> Peaks:
    """`smooth` has no sky and no NaN. A bump that noise could make belongs to the peak that it leans on."""
    padded = np.zeros((len(smooth) + 2, smooth.shape[1] + 2), np.float32)
    padded[1:-1, 1:-1] = smooth
    lit = np.flatnonzero(padded > THRESHOLD * noise)
    values = padded.ravel()
    table, basins = _flood(values, lit[np.argsort(-values[lit])], padded.shape[1], noise)
    return Peaks._make([*table.T, basins.reshape(padded.shape)[1:-1, 1:-1]])


@kernel
def _flood(
    values: np.ndarray, falling: np.ndarray, width: int, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Lower the water, and note each island as it joins a higher one. Islands are numbered by height."""
    basins = np.full(len(values), -1, np.int32)
    most = len(falling)
    tops, joined, owner = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    saddle = np.empty(most)
    count = 0
    for pixel in falling:
        island = basin = uphill = -1
        for step in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
            near = other = basins[pixel + step]
            if near < 0:
                continue
            if near != basin:
                while joined[other] != other:
                    joined[other] = joined[joined[other]]
                    other = joined[other]
                if island >= 0 and other != island:
                    lower, higher = max(island, other), min(island, other)
                    joined[lower], saddle[lower] = higher, values[pixel]
                    owner[lower] = near if lower == island else basin
                    other = higher
                island = other
            if uphill < 0 or values[pixel + step] > values[uphill]:
                uphill, basin = pixel + step, near
        if island < 0:
            island = basin = count
            tops[count], joined[count], owner[count] = pixel, count, -1
            saddle[count] = THRESHOLD * noise
            count += 1
        basins[pixel] = basin
    table, numbers, kept = np.zeros((count, 8)), np.full(count, -1, np.int32), 0
    for peak in range(count):
        height = values[tops[peak]]
        needed = PROMINENCE * noise if owner[peak] < 0 else saddle[peak] + PROMINENCE * noise
        if (1 - LEAST_DIP) * height > max(needed, saddle[peak]):
            table[kept, 0], table[kept, 1] = tops[peak] % width - 1, tops[peak] // width - 1
            table[kept, 2], table[kept, 3] = height, saddle[peak]
            numbers[peak], kept = kept, kept + 1
    for peak in range(count):
        host = peak
        while numbers[host] < 0 and owner[host] >= 0:
            host = owner[host]
        numbers[peak], owner[peak] = numbers[host], host if host != peak else -1
    for pixel in falling:
        basins[pixel] = peak = int(numbers[basins[pixel]])
        if peak >= 0:
            above = max(values[pixel] - table[peak, 3], 0.0)
            table[peak, 4] += above > 0
            table[peak, 5] += above
            table[peak, 6] += 2 * above > table[peak, 2] - table[peak, 3]
            table[peak, 7] += values[pixel]
    table[:, 6] = np.sqrt(table[:, 6] / (2 * np.pi * np.log(2)))
    return table[:kept], basins


@kernel
def _within(basins: np.ndarray, x: np.ndarray, y: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    near = np.zeros(basins.shape, np.uint8)
    for peak in np.flatnonzero(reaches):
        reach = reaches[peak]
        for row in range(max(0, int(y[peak] - reach)), min(len(near), int(y[peak] + reach) + 1)):
            for column in range(max(0, int(x[peak] - reach)), min(basins.shape[1], int(x[peak] + reach) + 1)):
                is_near = (column - x[peak]) ** 2 + (row - y[peak]) ** 2 <= reach**2
                near[row, column] |= is_near and basins[row, column] == peak
    return near
