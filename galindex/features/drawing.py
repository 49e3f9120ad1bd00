"""Pictures of a cutout, with what was measured: the centre, the ellipses and what was masked."""

import math

import cv2
import numpy as np

from galindex.features.galaxy_frame import SIDE, UNIT
from galindex.features.placing import Outline
from galindex.features.scene import Scene, as_bytes

SIZE, CLOSE_SIZE, QUALITY = 288, 512, 90
PREVIEW_RADII, SKY_PERCENTILE = 1.4, 5
SUBPIXEL_BITS = 4
# Blue, green and red, which the colour-blind can tell apart.
MEASURED, POSITION, MASKED, MASK_OPACITY = (255, 220, 80), (255, 255, 255), (0, 110, 255), 0.45


def drawing(scene: Scene, outline: Outline | None) -> bytes:
    """A JPEG of the whole frame."""
    height, width = scene.pixels.shape[:2]
    return _drawn(scene, as_bytes(scene.in_depth()), (0, 0, width, height), SIZE, outline, shows_target=True)


def close_view(scene: Scene, outline: Outline | None, zoom: float, stretch: float) -> bytes:
    """A JPEG about the galaxy. At a `zoom` of 1 it is framed as a preview; `stretch` lifts faint light."""
    (height, width), ellipse, (rows, columns) = scene.pixels.shape[:2], scene.frame.ellipse, scene.window
    side = min(max(2 * PREVIEW_RADII * ellipse.radius, 32), max(height, width)) / zoom
    across, down = (int(np.clip(side, min(8, whole), whole)) for whole in (width, height))
    left = round(np.clip(ellipse.x + columns.start - (across - 1) / 2, 0, width - across))
    top = round(np.clip(ellipse.y + rows.start - (down - 1) / 2, 0, height - down))
    levels = scene.display[top : top + down, left : left + across].astype(np.float32)
    if stretch:
        above = np.maximum(levels - np.percentile(levels, SKY_PERCENTILE), 0)
        mean = np.maximum(above.mean(axis=2, keepdims=True), 1e-3)
        levels = above * (mean / max(255, mean.max())) ** (2.0**-stretch) * (255 / mean)
    return _drawn(
        scene, as_bytes(levels), (left, top, across, down), CLOSE_SIZE, outline, shows_target=bool(outline)
    )


def _drawn(
    scene: Scene,
    levels: np.ndarray,
    box: tuple[int, int, int, int],
    side: int,
    outline: Outline | None,
    *,
    shows_target: bool,
) -> bytes:
    """The thick ellipse holds half of the light, and the thin one is at the Petrosian radius."""
    (left, top, across, down), (height, width) = box, scene.pixels.shape[:2]
    zoom = side / max(across, down)
    size = max(1, round(across * zoom)), max(1, round(down * zoom))
    enlarging = cv2.INTER_NEAREST_EXACT if outline else cv2.INTER_CUBIC
    picture = cv2.resize(levels, size, interpolation=cv2.INTER_AREA if zoom < 1 else enlarging)
    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
    to_picture = np.array([[zoom, 0, (zoom - 1) / 2 - zoom * left], [0, zoom, (zoom - 1) / 2 - zoom * top]])

    def point(x: float, y: float) -> tuple[int, int]:
        across, down = to_picture @ (x, y, 1) * 2**SUBPIXEL_BITS
        return round(across), round(down)

    def ellipse(
        x: float, y: float, axes: tuple[float, float], degrees: float, colour: tuple[int, ...], thickness: int
    ) -> None:
        lengths = [round(min(axis, 100 * SIZE) * 2**SUBPIXEL_BITS) for axis in axes]
        cv2.ellipse(
            picture, point(x, y), lengths, degrees, 0, 360, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS
        )

    if outline:
        for mask, to_frame in _masks(scene):
            is_masked = (
                cv2.warpAffine(mask.astype(np.float32), to_picture @ [*to_frame, (0, 0, 1)], size) > 0.5
            )
            picture[is_masked] = (1 - MASK_OPACITY) * picture[is_masked] + MASK_OPACITY * np.array(MASKED)
        x, y, axis_ratio, angle = outline.oval
        for radius, thickness in ((outline.radius, 2), (outline.petrosian_radius, 1)):
            ellipse(
                x, y, (radius * zoom, radius * zoom * axis_ratio), math.degrees(angle), MEASURED, thickness
            )
        ellipse(x, y, (1.5, 1.5), 0, MEASURED, cv2.FILLED)
    if (
        (target := scene.cutout.setting.target)
        and shows_target
        and -1 < target[0] < width
        and -1 < target[1] < height
    ):
        for step in (1, 1j, -1, -1j):  # a cross with no middle, which would hide the object
            ends = (complex(*target) + step * length / zoom for length in (6, 13))
            first, last = (point(end.real, end.imag) for end in ends)
            cv2.line(picture, first, last, POSITION, 1, cv2.LINE_AA, SUBPIXEL_BITS)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


def _masks(scene: Scene) -> list[tuple[np.ndarray, np.ndarray]]:
    """What did not count as the object's light, each with the matrix from its pixels to the frame's."""
    masks = [] if scene.patched is None else [(scene.patched, np.eye(2, 3))]
    if alone := scene.alone:
        left, top = alone.grid.in_frame(0, 0)
        masks.append(
            (alone.masked & ~alone.gaps, np.array([[alone.grid.step, 0, left], [0, alone.grid.step, top]]))
        )
    if not scene.photometry:
        ellipse, (rows, columns) = scene.frame.ellipse, scene.window
        cos, sin = (ellipse.radius / UNIT * part(ellipse.angle) for part in (math.cos, math.sin))
        middle, x, y = (SIDE - 1) / 2, ellipse.x + columns.start, ellipse.y + rows.start
        to_frame = np.array([[cos, -sin, x - middle * (cos - sin)], [sin, cos, y - middle * (sin + cos)]])
        masks.append((scene.frame.stamp.foreign > 0, to_frame))
    return masks
