"""One object's light by itself: its neighbours' halos are subtracted, and their cores are masked."""

import math
from functools import cached_property

import cv2
import numpy as np

from galindex.features.background import SLOPE_EXPLAINS, sky_slope, tilt, unevenness
from galindex.features.grid import smoothed
from galindex.features.isolation.belonging import BODY_RADII, centre_and_dominant, judge
from galindex.features.isolation.glow import glow_under
from galindex.features.isolation.halos import Halos, mask_of
from galindex.features.isolation.surroundings import Aim, Surroundings, outer_quantile
from galindex.features.locating import band_mean
from galindex.features.profiles import SHAPE_RADII, Profile, profile_of, shaped

# From the centre to the grid's edge: at first, in pixels and in the aim's radii; then in Petrosian radii.
FIRST_HALF_SIDE, ANCHORED_HALF_SIDE, FIRST_RADII, ANCHORED_RADII = 32, 48, 3, 10
WANTED_RADII, ENOUGH_RADII, ALMOST = 3.6, 2.6, 1.1
# A lopsided galaxy is larger than its paired light: shares of its visible radius, and of that light's.
VISIBLE_SHARE, MOST_LOPSIDED = 0.8, 1.5
NUCLEUS_ONLY = 2.0  # times the light within the Petrosian aperture, that which is visible
CLEARANCE = 0.6  # of the distance to a far brighter neighbour, the most that the object's radius can be
HALO_ROUNDS, CROWDED_RADII = 2, 3
EVEN_SHARE, EVEN_QUANTILE = 0.03, 0.9  # of the light at the Petrosian radius
FELT_SHARE = 0.1  # of the object's light: a halo that adds less under it is left for the families to see
NAN = np.float32("nan")


class Isolated:
    """Lengths and positions are in the grid's blocks.

    Attributes:
        grid, bands, whole, gaps: Those of the surroundings, or of the part of them that could be cleaned.
        usable: `whole` without neighbours, and NaN also where it is `masked`.
        light: `usable`, with what it lacks filled in from the object's profile.
        oval, radius: The object's shape and Petrosian radius, roughly.
        has_neighbours: Whether anything was taken out.
        is_crowded: Whether it lies on so much other light that its outskirts could not be told from that.
        has_companion: Whether another galaxy overlaps it so far that it was measured as a part.
    """

    radius: float

    def __init__(self, around: Surroundings) -> None:
        self.around, self.oval, self._halos = around, around.aim.oval, Halos(around)
        self.grid, self.bands, self.whole, self.gaps = around.grid, around.bands, around.whole, around.gaps
        aim = around.aim  # a source in pieces has no Petrosian radius within its hollow
        self._least = aim.radius * (0.8 if aim.is_multiple else 1.0 if aim.is_anchored else 0.15)
        is_centre, self._is_dominant = centre_and_dominant(around)
        rest, paired = self._without_dominant() if self._is_dominant.any() else self._as_it_is()
        is_neighbour, is_large, self.has_companion = judge(around, is_centre, paired, self.oval, self.radius)
        is_large |= self._is_dominant
        self.has_neighbours, self.masked = bool((is_neighbour | is_large).any()), np.zeros(rest.shape, bool)
        if self.has_neighbours:
            self.masked = mask_of(around, is_neighbour & ~is_large)
            rest = self._without_large(is_large, rest, paired) if is_large.any() else rest
            rest = np.where(self.masked, NAN, rest)
        self.is_crowded = bool(self._is_dominant.any()) and not self._follow_if_even(rest)
        self.usable = self._without_glow() if self.is_crowded else rest
        own = self._model_of(self.usable)
        slopes, left = sky_slope((self.usable - own)[..., None])
        if left < SLOPE_EXPLAINS:
            self.usable = self.usable - tilt(own.shape, slopes)[..., 0]
        self.light = np.where(self.gaps | self.masked, own, self.usable)

    @cached_property
    def behind(self) -> np.ndarray:
        """What each band has under the object: its sky, and the halos that reach it. It may be one block."""
        body = self.oval.on(self.light.shape) < self.radius if self._halos else None
        felt = [n for n, one in self._halos.items() if one[body].sum() > FELT_SHARE * self.light[body].sum()]
        behind = self._halos.in_colour(felt)
        return behind + outer_quantile(self.bands - behind if felt else self.bands, 0.5)

    @property
    def has_halos(self) -> bool:
        """Whether more than an even sky is `behind` it."""
        return self.behind.size > self.bands.shape[2]

    def without_halos(self, pixels: np.ndarray) -> np.ndarray:
        """The frame's pixels in the grid's window, less what is `behind`."""
        rows, columns, _ = (pixels := pixels[self.grid.window]).shape
        if self.has_halos:
            return pixels - cv2.resize(self.behind, (columns, rows)).reshape(pixels.shape)
        return (pixels.reshape(rows, -1) - np.tile(self.behind.ravel(), columns)).reshape(pixels.shape)

    def petrosian_radius(self, profile: Profile) -> float:
        """Above the profile's own outskirts."""
        return profile.less(profile.outskirts()[1]).petrosian_radius(self._least)

    def _as_it_is(self) -> tuple[np.ndarray, np.ndarray]:
        around = self.around
        self._fit_body(paired := around.paired(around.smooth))
        if not around.aim.is_anchored:
            rings = profile_of(paired, self.oval.on(paired.shape))
            growth = np.cumsum((rings.light - rings.outskirts()[1]) * rings.pixels)
            inner, visible = np.interp((BODY_RADII * self.radius, around.aim.radius), rings.radius, growth)
            if visible > NUCLEUS_ONLY * inner > 0:  # that was the nucleus of a ring or of a faint disc
                self._least = float(np.interp(visible / 2, np.maximum.accumulate(growth), rings.radius))
                self._fit_body(paired)
            self._least = max(self._least, self.radius / 2)
            self.radius = min(
                max(self.radius, VISIBLE_SHARE * around.aim.radius), MOST_LOPSIDED * self.radius
            )
        return self.whole, paired

    def _without_dominant(self) -> tuple[np.ndarray, np.ndarray]:
        """The light without the far brighter neighbours, and its paired part."""
        around, rest, basins = self.around, self.whole, self.around.peaks.basins
        core = self.oval.on(rest.shape) < 1.5 * around.aim.least_radius
        for number in self._halos.fittable(self._is_dominant):
            rest = rest - self._halos.fit(number, rest, core | (basins >= 0) & (basins != number))
        paired = around.paired(smoothed(rest, 1.0))
        usable = np.where(self._halos.cores(self._is_dominant, np.zeros_like(rest), self.oval), NAN, rest)
        *_, self.oval, self.radius = glow_under(
            usable[..., None], self.oval, around.aim.least_radius, self._most_radius()
        )
        pedestal = np.interp(2 * self.radius, *profile_of(paired, self.oval.on(rest.shape))[:2])
        return rest, paired - np.float32(pedestal)

    def _most_radius(self) -> float:
        peaks, is_dominant = self.around.peaks, self._is_dominant
        nearest = float(
            np.hypot(peaks.x[is_dominant] - self.oval.x, peaks.y[is_dominant] - self.oval.y).min()
        )
        return max(min(CLEARANCE * nearest, max(self.gaps.shape) / 4), self.around.aim.least_radius)

    def _without_large(self, is_large: np.ndarray, rest: np.ndarray, paired: np.ndarray) -> np.ndarray:
        """The object and each large neighbour are fitted in turn, each to what the others leave."""
        around, halos, is_outshone = self.around, self._halos, self._is_dominant.any()
        is_foreign, large = around.of_peaks(is_large), halos.fittable(is_large)

        def own_light(image: np.ndarray) -> np.ndarray:
            radii = self.oval.on(image.shape)
            near = np.where(radii < CROWDED_RADII * self.radius, image, NAN) if is_outshone else image
            return profile_of(near, radii).falling().drawn(radii)

        own = own_light(paired)
        for _ in range(HALO_ROUNDS if large else 0):
            for number in large:
                rest = rest + halos.get(number, 0)
                is_others = (around.peaks.basins != number) & (is_foreign | (own > around.smooth / 2))
                rest -= halos.fit(number, rest - own, self.masked | is_others)
            usable = np.where(self.masked | halos.cores(is_large, own, self.oval), NAN, rest)
            if not is_outshone:
                self._fit_body(np.where(np.isnan(usable), own, usable))
            own = own_light(usable)
        self.masked |= halos.cores(is_large, own, self.oval)
        return rest

    def _follow_if_even(self, rest: np.ndarray) -> bool:
        """If the halos have left a flat sky, the object can be followed further out."""
        radii = self.oval.on(rest.shape)
        profile = profile_of(rest, radii)
        own, edge = profile.drawn(radii), np.interp(self.radius, *profile[:2]) - profile.outskirts()[1]
        if unevenness(np.nan_to_num(rest - own), EVEN_QUANTILE) > max(EVEN_SHARE * edge, self.around.noise):
            return False
        self._fit_body(np.where(np.isnan(rest), own, rest))
        return True

    def _without_glow(self) -> np.ndarray:
        """What the halos leave is smooth only near the object, so the grid shrinks to that."""
        halos = np.broadcast_to(self._halos.in_colour([*self._halos]), self.bands.shape)
        rest = np.where(self.masked[..., None], NAN, self.bands - halos)
        start = max(self.radius / math.sqrt(2), self.around.aim.least_radius)
        part, glow, oval, self.radius = glow_under(rest, self.oval, start, self._most_radius())
        (x, y), near = part.on_grid(oval.x, oval.y), part.window
        self.grid, self.oval, self.behind = self.grid.part(part), oval._replace(x=x, y=y), halos[near] + glow
        self.bands, self.whole = self.bands[near], self.whole[near]
        self.gaps, self.masked = self.gaps[near], self.masked[near]
        return np.ascontiguousarray(band_mean(rest[near] - glow))

    def _model_of(self, image: np.ndarray) -> np.ndarray:
        radii = self.oval.on(image.shape)
        return profile_of(image, radii).drawn(radii)

    def _fit_body(self, image: np.ndarray) -> None:
        """The Petrosian radius and the shape, each from the other."""
        profile = profile_of(image, self.oval.on(image.shape))
        reach = SHAPE_RADII * self.petrosian_radius(profile)
        self.oval = shaped(image - np.float32(profile.outskirts()[1]), self.oval, reach, 4)
        self.radius = self.petrosian_radius(profile_of(image, self.oval.on(image.shape)))


def isolate(flux: np.ndarray, aim: Aim) -> Isolated:
    """`flux` is (rows, columns, bands), with NaN for gaps. The grid grows until it holds the object."""
    (height, width), (x, y, *_) = flux.shape[:2], aim.oval
    furthest = max(x, y, width - 1 - x, height - 1 - y)
    half_side = max(FIRST_HALF_SIDE, FIRST_RADII * aim.radius)
    if aim.is_anchored:
        half_side = max(ANCHORED_HALF_SIDE, ANCHORED_RADII * aim.radius)
    while True:
        found = Isolated(Surroundings(flux, aim, min(half_side, furthest)))
        radius = found.radius * found.grid.step
        if ALMOST * half_side >= min(furthest, ENOUGH_RADII * radius):
            return found
        half_side = WANTED_RADII * radius
