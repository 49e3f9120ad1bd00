"""The one path from a cutout to everything that is stored about it, for build, ingest and query alike."""

from collections.abc import Sequence

import cv2
import numpy as np

from galindex.features.description import Description, content_hash
from galindex.features.families import family
from galindex.features.galaxy_frame import RADII, RING_AREAS, ring_mean
from galindex.features.locating import NOISE_FLOOR, band_mean
from galindex.features.pipeline import Pipeline
from galindex.features.scene import Scene, as_bytes
from galindex.images.cutout import Cutout

PREVIEW_SIZE = 96
PREVIEW_QUALITY = 85
PREVIEW_RADII = 1.4
UNRESOLVED_RADIUS = 2.0
BLENDED_SHARE = 0.15
CUT_SHARE = 0.05
FAINT_SNR = 3.0
GAP_TO_SIGMA = 1.048  # from the median difference of two Gaussian pixels
RING_NUMBERS = np.arange(len(RADII))


def describe(cutout: Cutout, pipeline: Pipeline) -> Description:
    return describe_many([cutout], pipeline)[0]


def describe_many(cutouts: Sequence[Cutout], pipeline: Pipeline) -> list[Description]:
    """Each step runs on all the cutouts before the next, which keeps its code in the processor's cache."""
    scenes, galaxy = [Scene(cutout, pipeline.stretch) for cutout in cutouts], pipeline.is_galaxy
    pictures = [_around_galaxy(scene) if galaxy else scene.picture for scene in scenes]
    previews = [_preview(picture) for picture in pictures]
    qualities = [_quality(scene) if galaxy else () for scene in scenes]
    measured = [[family(name).measure(scene) for scene in scenes] for name in pipeline.families]
    descriptions = []
    for cutout, preview, quality, *parts in zip(cutouts, previews, qualities, *measured, strict=True):
        features = np.concatenate(parts, dtype=np.float32)
        features[np.isinf(features)] = np.nan
        kind = f"{'flux' if cutout.linear else 'display'} {','.join(cutout.bands)}"
        content = content_hash(cutout)
        descriptions.append(Description(features, preview, content, kind, cutout.ra, cutout.dec, *quality))
    return descriptions


def _quality(scene: Scene) -> tuple[float, float, str]:
    frame = scene.frame
    flux = ring_mean(scene.as_flux(frame.light))
    growth = np.cumsum(np.maximum(flux, 1e-9) * RING_AREAS)
    rings = np.interp(growth[-1] / 2, growth, RING_NUMBERS)
    radius = float(np.interp(rings + 0.5, RING_NUMBERS, RADII)) * frame.ellipse.radius
    signal, noise = (
        (flux, max(scene.stretch.noise, 1e-6)) if scene.stretch else (frame.profile, _noise(scene))
    )
    inside = slice(int(rings) + 1)
    snr = float(signal[inside] @ RING_AREAS[inside] / RING_AREAS[inside].sum()) / noise
    with_others = ring_mean(scene.as_flux(frame.light + frame.foreign)) @ RING_AREAS
    faults = {
        "unresolved": radius < UNRESOLVED_RADIUS,
        "blended": with_others > (1 + BLENDED_SHARE) * growth[-1],
        "cut": frame.stamp.missing > CUT_SHARE,
        "faint": snr < FAINT_SNR,
    }
    return round(radius, 2), round(max(snr, 0), 1), ",".join(name for name, found in faults.items() if found)


def _noise(scene: Scene) -> float:
    """The scatter of one pixel of the cutout, from differences four pixels apart, which JPEG keeps."""
    display = scene.display
    rows = band_mean(
        display[:: 1 + len(display) // 16, :: 4 if display.shape[1] > 16 else 1].astype(np.float32)
    )
    gaps = np.abs(rows[:, 1:] - rows[:, :-1])
    gaps = np.sort(gaps[rows[:, 1:] > 0] if scene.frame.ellipse.is_padded else gaps, axis=None)
    return max(GAP_TO_SIGMA * float(gaps[len(gaps) // 2]) if len(gaps) else 0, NOISE_FLOOR)


def _around_galaxy(scene: Scene) -> np.ndarray:
    """The galaxy and its surroundings, the right way up, from the smallest level that is sharp enough."""
    ellipse, (height, width) = scene.frame.ellipse, scene.display.shape[:2]
    side = min(max(2 * PREVIEW_RADII * ellipse.radius, 32), height, width)
    level = min(len(scene.levels) - 1, max(0, int(np.log2(side / (0.75 * PREVIEW_SIZE)))))
    left, top = (
        round(min(max(centre - side / 2, 0), whole - side) / 2**level)
        for centre, whole in ((ellipse.x, width), (ellipse.y, height))
    )
    side = round(side / 2**level)
    return as_bytes(scene.levels[level][top : top + side, left : left + side])


def _preview(picture: np.ndarray) -> bytes:
    shrink = PREVIEW_SIZE / max(picture.shape[:2])
    if shrink < 1:
        size = [max(1, round(side * shrink)) for side in picture.shape[1::-1]]
        picture = cv2.resize(
            picture, size, interpolation=cv2.INTER_AREA if shrink < 0.6 else cv2.INTER_LINEAR
        )
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, PREVIEW_QUALITY])[1].tobytes()
