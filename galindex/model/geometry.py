"""What `build` learns about the searched vectors: how to sketch them, and how far apart they lie."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from galindex.neighbours.axes import principal_axes
from galindex.neighbours.exact import Space, nearest

SKETCH_WIDTHS = (8, 16, 24, 32, 64, 128)
SKETCH_VARIANCE = 0.95
REFERENCE_SIZES = (16, 64, 256, 1024, 4096)
REACH_QUERIES = 1000
REACH_MARGIN = 1.15


@dataclass(frozen=True)
class Geometry:
    """The shape and density of a sample of the searched vectors.

    Attributes:
        origin, axes: The mean and the leading principal axes.
        reach: Pairs of a collection size and the distance within which its members find a neighbour.
    """

    origin: np.ndarray
    axes: np.ndarray
    reach: np.ndarray

    def sketch(self, vectors: np.ndarray) -> np.ndarray:
        """The leading coordinates, and the length of the rest.

        By the triangle inequality, two sketches are never further apart than their vectors.
        """
        centred = vectors - self.origin
        leading = centred @ self.axes
        centred -= leading @ self.axes.T
        rest = np.sqrt(np.einsum("...j,...j->...", centred, centred))
        return np.concatenate([leading, rest[..., None]], axis=-1, dtype=np.float32)

    def is_remote(self, distance: float, among: int) -> bool:
        """Whether a nearest neighbour this far away, among so many, means that nothing is like the query."""
        if not len(self.reach):
            return False
        return bool(distance > np.interp(np.log(among), np.log(self.reach[:, 0]), self.reach[:, 1]))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"origin": self.origin, "axes": self.axes, "reach": self.reach}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Geometry":
        return cls(arrays["origin"], arrays["axes"], arrays["reach"])


def fit_geometry(vectors: np.ndarray, rng: np.random.Generator) -> Geometry:
    variances, axes = principal_axes(vectors)
    needed = np.searchsorted(np.cumsum(variances), SKETCH_VARIANCE * variances.sum()) + 1
    # FAISS is fastest on widths that fill whole registers; a sketch near the full width would save nothing.
    widths = [width for width in SKETCH_WIDTHS if width <= vectors.shape[1] / 2.5] or [min(8, len(axes) + 1)]
    width = next((width for width in widths if width > needed), widths[-1])
    return Geometry(vectors.mean(axis=0, dtype=np.float64), axes[:, : width - 1].copy(), _reach(vectors, rng))


def _reach(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    distinct = rng.permutation(
        np.unique(vectors[rng.permutation(len(vectors))[: REFERENCE_SIZES[-1]]], axis=0)
    )
    if len(distinct) < REFERENCE_SIZES[0]:
        return np.empty((0, 2))
    queries, reach = distinct[:REACH_QUERIES], []
    for size in sorted({min(size, len(distinct)) for size in REFERENCE_SIZES}):
        first, second = nearest(Space(distinct[:size]), queries, 2).distances.T
        apart = np.where(first > 0, first, second)
        reach.append((size, REACH_MARGIN * np.quantile(apart, 0.995)))
    return np.array(reach)
