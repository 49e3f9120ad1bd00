"""The one path from a cutout to everything that is stored about it, for build, ingest and query alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from xxhash import xxh3_128

from galindex.cutout import Cutout
from galindex.describing.families import family
from galindex.describing.subject import Subject

PREVIEW_SIZE = 96
PREVIEW_QUALITY = 80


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
    digest.update(cutout.pixels.data)
    return digest.hexdigest()


def describe(cutout: Cutout, families: Sequence[str], *, galaxy: bool = True) -> Description:
    subject = Subject(cutout)
    features = np.concatenate([family(name).measure(subject) for name in families], dtype=np.float32)
    features[np.isinf(features)] = np.nan
    kind = f"{'flux' if cutout.linear else 'display'} {','.join(cutout.bands)}"
    return Description(features, _preview(subject.picture), content_hash(cutout), kind, cutout.ra, cutout.dec)


def _preview(picture: np.ndarray) -> bytes:
    shrink = min(1, PREVIEW_SIZE / max(picture.shape[:2]))
    size = [max(1, round(side * shrink)) for side in picture.shape[1::-1]]
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, PREVIEW_QUALITY])[1].tobytes()
