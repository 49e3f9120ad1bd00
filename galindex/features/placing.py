"""From an outline in a cutout's pixels to positions, lengths and angles in its file and on the sky."""

import math
from typing import NamedTuple

from galindex.features.profiles import Oval
from galindex.images.cutout import Setting


class Outline(NamedTuple):
    """In the frame's pixels."""

    oval: Oval
    radius: float
    petrosian_radius: float


def placed(outline: Outline, setting: Setting, shape: tuple[int, ...]) -> dict[str, float]:
    """The columns, without their prefix, as far as the setting tells them."""
    x, y, axis_ratio, angle = outline.oval
    from_x, from_y = setting.target or ((shape[1] - 1) / 2, (shape[0] - 1) / 2)
    cos, sin, offset = math.cos(angle), math.sin(angle), (x - from_x, y - from_y)
    values = {
        "x": setting.left + x,
        "y": setting.top - y if setting.upwards else setting.top + y,
        "offset": math.hypot(*offset),
        "petrosian_radius": outline.petrosian_radius,
        "axis_ratio": axis_ratio,
        "angle": math.degrees(math.atan2(-cos, -sin)) % 180,
    }
    scale, on_sky = setting.pixel_scale, values["offset"] * (setting.pixel_scale or 0)
    if setting.sky:  # whose pixels may be oblong or skewed, and the ellipse with them
        values["ra"], values["dec"], to_sky = setting.sky.around(x, y)
        axes = to_sky @ [[cos, -sin * axis_ratio], [sin, cos * axis_ratio]]
        (eastward, both), (_, northward) = (axes @ axes.T).tolist()
        mean, spread = (northward + eastward) / 2, math.hypot((northward - eastward) / 2, both)
        values["position_angle"] = math.degrees(math.atan2(2 * both, northward - eastward) / 2) % 180
        if not scale and mean > spread:
            values["axis_ratio"] = math.sqrt((mean - spread) / (mean + spread))
            scale, on_sky = math.sqrt(mean + spread), math.hypot(*to_sky @ offset)
    if scale:
        values["offset_arcsec"], values["radius_arcsec"] = on_sky, outline.radius * scale
        values["petrosian_radius_arcsec"] = outline.petrosian_radius * scale
    return values
