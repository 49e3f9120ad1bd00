"""What describing gives. It stands apart so that a process which only stores need not import numba."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from xxhash import xxh3_128

from galindex.images.cutout import Cutout

Picture = Literal["preview", "drawing"] | None  # of the galaxy, or of what was measured in the whole cutout


@dataclass(frozen=True)
class Description:
    """A cutout's features, preview and quality. From `radius` to `measured` it is a `Measured`."""

    features: np.ndarray
    preview: bytes
    content: str
    kind: str
    ra: float | None
    dec: float | None
    radius: float | None = None
    snr: float | None = None
    flags: str = ""
    measured: dict[str, Any] | None = None
    traits: dict[str, Any] | None = None  # the `trait_*` columns and `withheld`


def content_hash(cutout: Cutout) -> str:
    """Equal for equal pixels, whatever file they came in."""
    digest = xxh3_128(repr((cutout.pixels.shape, cutout.linear, cutout.bands)).encode())
    digest.update(np.ascontiguousarray(cutout.pixels).data)
    return digest.hexdigest()
