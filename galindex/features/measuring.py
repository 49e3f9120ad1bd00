"""The `cutout_*` columns of a scene: its object's position, size, shape and magnitudes, and its flags."""

import math
from typing import Any, NamedTuple

import numpy as np

from galindex.features import flags
from galindex.features.galaxy_frame import RADII, RING_AREAS, ring_mean
from galindex.features.locating import NOISE_FLOOR, band_mean
from galindex.features.photometry import band_shares, sersic_of
from galindex.features.placing import Outline, placed
from galindex.features.profiles import Oval, Profile
from galindex.features.scene import Scene

BLENDED_SHARE = 0.15
CUT_SHARE = 0.05  # of the area of the visible galaxy
FAINT_SNR, SURELY_THERE_SNR = 3.0, 8.0
GAP_TO_SIGMA = 1.048  # from the median difference of two Gaussian pixels
RING_NUMBERS = np.arange(len(RADII))
PRECISION, DEGREES_PRECISION = 1e3, 1e7


class Measured(NamedTuple):
    """`more` has the other columns, without their prefix. One that could not be measured is left out."""

    radius: float | None = None
    snr: float | None = None
    flags: str = ""
    more: dict[str, Any] | None = None
    outline: Outline | None = None


def measure(scene: Scene) -> Measured:
    proxy = {"proxy": not scene.cutout.linear}
    nothing = Measured(flags=",".join(["empty", *["off-frame"] * scene.is_missed, *scene.flags]), more=proxy)
    if scene.is_missed or (scene.is_anchored and scene.spot is None):
        return nothing
    if (found := scene.photometry) and (alone := scene.alone):
        outline, index, snr = Outline(*found[:3]), found.sersic_index, found.level / scene.noise
        is_blended = alone.has_companion or alone.is_crowded or found.foreign > BLENDED_SHARE
        is_cut = found.is_cut
    else:
        outline, index, snr, is_blended = _on_polar_grid(scene)
        is_cut = scene.frame.stamp.missing > CUT_SHARE
    is_unresolved = outline.radius < flags.UNRESOLVED_RADIUS
    faults = {"unresolved": is_unresolved, "blended": is_blended, "cut": is_cut, "faint": snr < FAINT_SNR}
    more = None
    if scene.is_careful:
        is_sure = scene.is_anchored or (snr > SURELY_THERE_SNR and not is_cut)
        if (found and not snr > 0) or not (is_sure or flags.stands_out(scene, outline)):
            return nothing
        faults |= {"star": flags.is_star(scene, outline, index), "patched": flags.is_patched(scene, outline)}
        faults |= {"saturated": flags.is_saturated(scene, outline)} | dict.fromkeys(scene.flags, True)
        values = placed(outline, scene.cutout.setting, scene.pixels.shape)
        more = (
            _rounded(values | {"sersic_index": index} | scene.morphology._asdict() | _magnitudes(scene))
            | proxy
        )
    raised = ",".join(name for name, is_found in faults.items() if is_found)
    return Measured(round(outline.radius, 2), round(max(snr, 0), 1), raised, more, outline)


def _rounded(values: dict[str, float]) -> dict[str, Any]:
    precisions = ((name, DEGREES_PRECISION if name in ("ra", "dec") else PRECISION) for name in values)
    return {name: round(values[name] * by) / by for name, by in precisions if math.isfinite(values[name])}


def _on_polar_grid(scene: Scene) -> tuple[Outline, float, float, bool]:
    """From the visible light alone: the outline, Sérsic index and signal-to-noise, and if it is blended."""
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
