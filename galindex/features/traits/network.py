"""The trained networks, applied to one galaxy at a time, so that no answer depends on its batch.

The products are compiled loops, since the last digits of BLAS's depend on its number of threads.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from galindex.features.traits import MODEL_NAME
from galindex.features.traits.inputs import Inputs
from galindex.parallel.compiled import kernel

WEIGHTS_FILE = Path(__file__).with_name(f"{MODEL_NAME}.npz")
# Each convolution's width, kernel and stride. Opposite sides of the galaxy are joined before the last.
CONVOLUTIONS = ((24, 5, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1), (96, 3, 2))
SOFT_LIMIT = 3.0
LANES = 16


def scaled(descriptors: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """In the spreads of the training galaxies, with 0 for what is missing, and then whether any is."""
    centre, spread = scaling
    values, missing = (descriptors - centre) / (spread * np.float32(SOFT_LIMIT)), np.isnan(descriptors)
    values[missing] = 0
    return SOFT_LIMIT * np.concatenate([np.tanh(values), missing.any(axis=-1, keepdims=True)], axis=-1)


class Network:
    """Each layer is a matrix whose last row is its bias, stored under a name such as `dense.0`."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
        self._layers = {name: (_padded(array[:-1].T), array[-1]) for name, array in self.arrays.items()}

    def hidden(self, inputs: Inputs) -> np.ndarray:
        """The scaled descriptors, and the last hidden layer of the network on them and on the view."""
        descriptors = scaled(inputs.descriptors, self.arrays["scaling"])
        joined = np.concatenate([self._convolved(inputs.view), descriptors])
        return np.concatenate([descriptors, self._dense("dense", joined)])

    def kind_scores(self, hidden: np.ndarray, imaging: np.ndarray) -> np.ndarray:
        """The log odds that it is a galaxy, or each other thing."""
        return self.linear("gate.2", self._dense("gate", np.concatenate([hidden, imaging], axis=-1)))

    def linear(self, layer: str, values: np.ndarray) -> np.ndarray:
        weights, bias = self._layers[layer]
        return _applied(weights, values.astype(np.float32, copy=False)) + bias

    def _dense(self, name: str, values: np.ndarray) -> np.ndarray:
        for layer in (f"{name}.0", f"{name}.1"):
            values = np.maximum(self.linear(layer, values), 0)
        return values

    def _convolved(self, maps: np.ndarray) -> np.ndarray:
        """The mean and the greatest value around each ring, which no turn of the galaxy changes much."""
        for number, (_, side, stride) in enumerate(CONVOLUTIONS):
            if number == len(CONVOLUTIONS) - 1:
                near, far = maps[:, : maps.shape[1] // 2], maps[:, maps.shape[1] // 2 :]
                maps = np.concatenate([near + far, np.abs(near - far)], axis=2)
            weights, bias = self._layers[f"convolution.{number}"]
            maps = _rectified(
                _products(_patches(maps, side, stride, weights.shape[1]), weights), bias, len(maps) // stride
            )
        return np.concatenate([maps.sum(axis=1) / maps.shape[1], maps.max(axis=1)], axis=None)


@cache
def shipped() -> Network:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as arrays:
        return Network(arrays)


def _padded(rows: np.ndarray) -> np.ndarray:
    """With zeros, to fill whole registers."""
    return np.ascontiguousarray(np.pad(rows, ((0, 0), (0, -rows.shape[1] % LANES))))


@kernel
def _applied(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.empty(len(weights), np.float32)
    for output in range(len(weights)):
        total = np.float32(0)
        for place in range(len(values)):
            total += weights[output, place] * values[place]
        sums[output] = total
    return sums


@kernel
def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T`, for a multiple of four rows on the left and three or more on the right.

    It goes in tiles of four by three: the most sums that stay in AVX2's sixteen registers.
    """
    sums, last = np.empty((len(left), len(right)), np.float32), len(right) - 3
    for row in range(len(left) // 4):
        for column in range((len(right) + 2) // 3):
            i, j = 4 * row, min(3 * column, last)
            ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = np.float32(0)
            for k in range(left.shape[1]):
                a, b, c, d = left[i, k], left[i + 1, k], left[i + 2, k], left[i + 3, k]
                x, y, z = right[j, k], right[j + 1, k], right[j + 2, k]
                ax, ay, az, bx, by, bz = (
                    ax + a * x,
                    ay + a * y,
                    az + a * z,
                    bx + b * x,
                    by + b * y,
                    bz + b * z,
                )
                cx, cy, cz, dx, dy, dz = (
                    cx + c * x,
                    cy + c * y,
                    cz + c * z,
                    dx + d * x,
                    dy + d * y,
                    dz + d * z,
                )
            for down, tile in enumerate(((ax, ay, az), (bx, by, bz), (cx, cy, cz), (dx, dy, dz))):
                for across in range(3):
                    sums[i + down, j + across] = tile[across]
    return sums


@kernel
def _patches(maps: np.ndarray, side: int, stride: int, width: int) -> np.ndarray:
    """A row for each place of the kernel. Angles wrap around, and beyond the last ring there is nothing."""
    rings, angles, depth = maps.shape
    reach, run = side // 2, side * depth
    padded = np.zeros((rings + 2 * reach, (angles + 2 * reach) * depth), np.float32)
    for ring in range(rings):
        for angle in range(angles + 2 * reach):
            source, target = maps[ring, (angle - reach) % angles], padded[ring + reach, angle * depth :]
            for channel in range(depth):
                target[channel] = source[channel]
    patches, row = np.zeros((rings * angles // stride**2, width), np.float32), 0
    for ring in range(0, rings, stride):
        for angle in range(0, angles, stride):
            for down in range(side):
                source, target = padded[ring + down, angle * depth :], patches[row, down * run :]
                for place in range(run):
                    target[place] = source[place]
            row += 1
    return patches


@kernel
def _rectified(sums: np.ndarray, bias: np.ndarray, rings: int) -> np.ndarray:
    for row in range(len(sums)):
        for channel in range(len(bias)):
            sums[row, channel] = max(sums[row, channel] + bias[channel], np.float32(0))
    return sums.reshape(rings, -1, len(bias))
