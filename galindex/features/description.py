"""What describing gives. It stands apart so that a process which only stores need not import numba."""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_128

from galindex.images.cutout import Cutout


@dataclass(frozen=True)
class Description:
    """A cutout's features, preview and quality. `radius` is in the cutout's own pixels."""

    features: np.ndarray
    preview: bytes
    content: str
    kind: str
    ra: float | None
    dec: float | None
    radius: float | None = None
    snr: float | None = None
    flags: str = ""


def content_hash(cutout: Cutout) -> str:
    """Equal for equal pixels, whatever file they came in."""
    digest = xxh3_128(repr((cutout.pixels.shape, cutout.linear, cutout.bands)).encode())
    digest.update(np.ascontiguousarray(cutout.pixels).data)
    return digest.hexdigest()
