"""The one path from a cutout to everything that is stored about it, for build, ingest and query alike."""

from collections.abc import Sequence

import cv2
import numpy as np

from galindex.features.description import Description, Picture, content_hash
from galindex.features.drawing import PREVIEW_RADII, drawing
from galindex.features.locating import pyramid
from galindex.features.measuring import Measured, measure
from galindex.features.pipeline import Pipeline
from galindex.features.scene import Scene, as_bytes
from galindex.features.traits import FAMILIES
from galindex.features.traits.columns import trait_columns
from galindex.images.cutout import Cutout

PREVIEW_SIZE = 96
PREVIEW_QUALITY = 85


def describe(cutout: Cutout, pipeline: Pipeline) -> Description:
    return describe_many([cutout], pipeline)[0]


def describe_many(
    cutouts: Sequence[Cutout], pipeline: Pipeline, picture: Picture = "preview"
) -> list[Description]:
    """Each step runs on all the cutouts before the next, which keeps its code in the processor's cache."""
    scenes, galaxy = [Scene(cutout, pipeline) for cutout in cutouts], pipeline.is_galaxy
    for step in ("alone", "photometry") if galaxy else ():
        for scene in scenes:
            getattr(scene, step)
    qualities = [measure(scene) if galaxy else Measured() for scene in scenes]
    if picture == "preview":
        views = [_around_galaxy(scene) if galaxy else scene.picture for scene in scenes]
        previews = [_preview(view) for view in views]
    else:
        previews = [
            drawing(scene, quality.outline) if picture else b""
            for scene, quality in zip(scenes, qualities, strict=True)
        ]
    for name in (*FAMILIES, "traits") if pipeline.measures_all else ():
        for scene in scenes:
            scene.features(name)
    measured = [[scene.features(name) for scene in scenes] for name in pipeline.families]
    descriptions = []
    for cutout, scene, preview, quality, *parts in zip(
        cutouts, scenes, previews, qualities, *measured, strict=True
    ):
        features = np.concatenate([(), *parts], dtype=np.float32)
        kind = f"{'flux' if cutout.linear else 'display'} {','.join(scene.cutout.bands)}"
        content = content_hash(cutout)
        traits = trait_columns(scene.features("traits"), quality.flags) if pipeline.measures_all else None
        descriptions.append(
            Description(
                features,
                preview,
                content,
                kind,
                cutout.ra,
                cutout.dec,
                quality.radius,
                quality.snr,
                quality.flags,
                quality.more,
                traits,
            )
        )
    return descriptions


def _around_galaxy(scene: Scene) -> np.ndarray:
    """The galaxy and its surroundings, the right way up, from the smallest level that is sharp enough."""
    ellipse, levels = scene.frame.ellipse, scene.levels
    if scene.alone and scene.alone.has_halos:  # as it was, with its neighbours
        levels = pyramid(scene.display[scene.window])
    height, width = levels[0].shape[:2]
    side = min(max(2 * PREVIEW_RADII * ellipse.radius, 32), height, width)
    level = min(len(levels) - 1, max(0, int(np.log2(side / (0.75 * PREVIEW_SIZE)))))
    left, top = (
        round(min(max(centre - side / 2, 0), whole - side) / 2**level)
        for centre, whole in ((ellipse.x, width), (ellipse.y, height))
    )
    side = round(side / 2**level)
    return as_bytes(levels[level][top : top + side, left : left + side])


def _preview(picture: np.ndarray) -> bytes:
    shrink = PREVIEW_SIZE / max(picture.shape[:2])
    if shrink < 1:
        size = [max(1, round(side * shrink)) for side in picture.shape[1::-1]]
        picture = cv2.resize(
            picture, size, interpolation=cv2.INTER_AREA if shrink < 0.6 else cv2.INTER_LINEAR
        )
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, PREVIEW_QUALITY])[1].tobytes()
