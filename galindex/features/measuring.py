"""The `cutout_*` columns of a scene: its object's position, size, shape and magnitudes, and its flags."""

import math
from typing import Any, NamedTuple

import numpy as np

from galindex.features.background import MAD_TO_SIGMA, noise_of
from galindex.features.galaxy_frame import RADII, RING_AREAS, ring_mean
from galindex.features.grid import Grid, smoothed
from galindex.features.locating import NOISE_FLOOR, band_mean
from galindex.features.photometry import band_shares, sersic_of
from galindex.features.profiles import Oval, Profile
from galindex.features.scene import Scene
from galindex.images.cutout import Setting

UNRESOLVED_RADIUS = 2.0
BLENDED_SHARE = 0.15
CUT_SHARE = 0.05  # of the area of the visible galaxy
FAINT_SNR = 3.0
SURELY_THERE_SNR, SIGNIFICANCE, WIDEST_BLUR = 8.0, 5.5, 24  # a blur goes so many times into the frame
BUMPY = 1.5  # how much a sky's widest bumps may add to its scatter
STAR_RADIUS, SURE_STAR_RADIUS, STAR_INDEX, STAR_ROUNDNESS = 3.7, 2.3, 2.0, 0.82
SWOLLEN_RADII, LEAST_FLATNESS, STAR_STRUCTURE = (3.0, 6.0, 14.0), (0.36, 0.43, 0.48), 0.09
GAP_TO_SIGMA = 1.048  # from the median difference of two Gaussian pixels
RING_NUMBERS = np.arange(len(RADII))


class Measured(NamedTuple):
    """`more` has the other columns, without their prefix. One that could not be measured is left out."""

    radius: float | None = None
    snr: float | None = None
    flags: str = ""
    more: dict[str, Any] | None = None
    outline: "Outline | None" = None


class Outline(NamedTuple):
    """In the frame's pixels."""

    oval: Oval
    radius: float
    petrosian_radius: float


def measure(scene: Scene) -> Measured:
    if (
        scene.is_missed
        or (scene.is_anchored and scene.spot is None)
        or (scene.photometry and not scene.photometry.flux > 0)
    ):
        return Measured(flags=",".join(["empty", *scene.flags]))
    if (found := scene.photometry) and (alone := scene.alone):
        outline, index, snr = Outline(*found[:3]), found.sersic_index, found.level / scene.noise
        is_blended, is_cut = (
            alone.has_companion or alone.is_crowded or found.foreign > BLENDED_SHARE,
            found.is_cut,
        )
    else:
        outline, index, snr, is_blended = _on_polar_grid(scene)
        is_cut = scene.frame.stamp.missing > CUT_SHARE
    faults = {
        "unresolved": outline.radius < UNRESOLVED_RADIUS,
        "blended": is_blended,
        "cut": is_cut,
        "faint": snr < FAINT_SNR,
    }
    more = None
    if scene.is_careful:
        if not (scene.is_anchored or (snr > SURELY_THERE_SNR and not is_cut) or _stands_out(scene, outline)):
            return Measured(flags=",".join(["empty", *scene.flags]))
        faults |= {"star": _is_point(scene, outline, index)} | dict.fromkeys(scene.flags, True)
        more = _placed(outline, scene.cutout.setting, scene.pixels.shape) | _magnitudes(scene)
        more |= {"axis_ratio": outline.oval.axis_ratio, "sersic_index": index, **scene.morphology._asdict()}
        more = {
            name: round(value * (scale := 1e7 if name in ("ra", "dec") else 1e3)) / scale
            for name, value in more.items()
            if math.isfinite(value)
        }
        more["proxy"] = not scene.cutout.linear
    flags = ",".join(name for name, is_found in faults.items() if is_found)
    return Measured(round(outline.radius, 2), round(max(snr, 0), 1), flags, more, outline)


def _on_polar_grid(scene: Scene) -> tuple[Outline, float, float, bool]:
    """The outline, Sérsic index and signal-to-noise, and whether it is blended, from the visible light alone."""
    frame, (rows, columns) = scene.frame, scene.window
    ellipse, flux = frame.ellipse, ring_mean(scene.as_flux(frame.light))
    growth = np.cumsum(np.maximum(flux, 1e-9) * RING_AREAS)
    rings = np.interp(growth[-1] / 2, growth, RING_NUMBERS)
    radius = float(np.interp(rings + 0.5, RING_NUMBERS, RADII)) * ellipse.radius
    signal, noise = (
        (flux, max(scene.stretch.noise, 1e-6)) if scene.stretch else (frame.profile, _noise(scene))
    )
    inside = slice(int(rings) + 1)
    snr = float(signal[inside] @ RING_AREAS[inside] / RING_AREAS[inside].sum()) / noise
    with_others = ring_mean(scene.as_flux(frame.light + frame.foreign)) @ RING_AREAS

    profile = Profile(RADII * ellipse.radius, flux.astype(float), RING_AREAS / RING_AREAS[0])
    petrosian = profile.petrosian_radius(radius)
    index = sersic_of(profile, ellipse.axis_ratio, petrosian, 1e-9).sersic_index
    oval = Oval(ellipse.x + columns.start, ellipse.y + rows.start, ellipse.axis_ratio, ellipse.angle)
    return Outline(oval, radius, petrosian), index, snr, bool(with_others > (1 + BLENDED_SHARE) * growth[-1])


def _noise(scene: Scene) -> float:
    """The scatter of one pixel of the cutout, from differences four pixels apart, which JPEG keeps."""
    display = scene.display
    rows = band_mean(
        display[:: 1 + len(display) // 16, :: 4 if display.shape[1] > 16 else 1].astype(np.float32)
    )
    gaps = np.abs(rows[:, 1:] - rows[:, :-1])
    gaps = np.sort(gaps[rows[:, 1:] > 0] if scene.frame.ellipse.is_padded else gaps, axis=None)
    return max(GAP_TO_SIGMA * float(gaps[len(gaps) // 2]) if len(gaps) else 0, NOISE_FLOOR)


def _stands_out(scene: Scene, outline: Outline) -> bool:
    """Whether, blurred to its own size, it rises clear of the frame's bumps, however the noise is tied."""
    light = scene.light_above_sky
    scale = min(max(outline.radius / 2, 1), min(light.shape) / WIDEST_BLUR)
    step = max(1, int(scale))
    grid = Grid(0, 0, step, len(light) // step, light.shape[1] // step)
    smooth = smoothed(grid.cut(light), round(scale / step, 1))
    radii = Oval(*grid.on_grid(*outline.oval[:2])).on(smooth.shape) * step
    inside = smooth[radii <= max(outline.radius, step)]
    around = smooth[(radii > min(2 * outline.radius, min(light.shape) / 3)) & np.isfinite(smooth)]
    if not (np.isfinite(inside).any() and around.size):
        return False
    level = np.median(around)
    scatter = min(
        MAD_TO_SIGMA * np.median(np.abs(around - level)),
        BUMPY * noise_of(smooth, math.ceil(3 * scale / step)),
    )
    scatter = max(scatter, 0 if scene.cutout.linear else NOISE_FLOOR)
    return bool(np.nanmax(inside) - level > SIGNIFICANCE * scatter)


def _is_point(scene: Scene, outline: Outline, sersic_index: float) -> bool:
    """Round, and no larger than seeing makes a star. A stretch swells a star, but gives it a flat top."""
    if outline.oval.axis_ratio < STAR_ROUNDNESS:
        return False
    if scene.cutout.linear:
        return outline.radius < (SURE_STAR_RADIUS if sersic_index > STAR_INDEX else STAR_RADIUS)
    if outline.radius > SWOLLEN_RADII[-1]:
        return False
    frame = scene.frame
    falling = np.maximum.accumulate(frame.profile[::-1]) / frame.peak
    top, foot = np.interp((0.75, 0.25), falling, RADII[::-1])
    structure = math.sqrt(np.square(np.abs(frame.waves[8:24, 1:])).sum(axis=1).mean())
    is_flat = top / foot > np.interp(outline.radius, SWOLLEN_RADII, LEAST_FLATNESS)
    return bool(outline.radius < UNRESOLVED_RADIUS or (is_flat and structure < STAR_STRUCTURE))


def _placed(outline: Outline, setting: Setting, shape: tuple[int, ...]) -> dict[str, float]:
    """Positions, lengths and angles: in the file's pixels, and on the sky as far as the setting tells."""
    x, y, _, angle = outline.oval
    from_x, from_y = setting.target or ((shape[1] - 1) / 2, (shape[0] - 1) / 2)
    major, offset = np.array([math.cos(angle), math.sin(angle)]), (x - from_x, y - from_y)
    values = {
        "x": setting.left + x,
        "y": setting.top - y if setting.upwards else setting.top + y,
        "offset": math.hypot(*offset),
        "petrosian_radius": outline.petrosian_radius,
        "angle": math.degrees(math.atan2(-major[0], -major[1])) % 180,
    }
    scale = offset_scale = setting.pixel_scale
    if setting.sky:
        values["ra"], values["dec"], to_sky = setting.sky.around(x, y)
        values["position_angle"] = math.degrees(math.atan2(*to_sky @ major)) % 180
        scale = scale or math.hypot(*to_sky @ major)
        offset_scale = offset_scale or math.hypot(*to_sky @ offset) / (values["offset"] or 1)
    if scale:
        values["offset_arcsec"] = values["offset"] * (offset_scale or 0)
        values["radius_arcsec"] = outline.radius * scale
        values["petrosian_radius_arcsec"] = outline.petrosian_radius * scale
    return values


def _magnitudes(scene: Scene) -> dict[str, float]:
    """`mag` for one band; for several, `mag_g` and so on."""
    zero_point, bands = scene.cutout.setting.zero_point, scene.cutout.bands
    if zero_point is None or not (scene.photometry and scene.alone):
        return {}
    fluxes = scene.photometry.flux * scene.unit * band_shares(scene.alone)
    names = ["mag"] if len(bands) == 1 else [f"mag_{band}" for band in bands]
    return {
        name: zero_point - 2.5 * math.log10(flux)
        for name, flux in zip(names, fluxes, strict=True)
        if flux > 0
    }
