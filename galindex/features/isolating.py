"""One object's light by itself: its neighbours' halos are subtracted, and their cores are masked.

All of it happens on a grid about the object, in blocks of whole pixels if the object is large.
"""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from galindex.features.background import SLOPE_EXPLAINS, noise_of, sky_slope, tilt
from galindex.features.glow import glow_under
from galindex.features.grid import Grid, smoothed
from galindex.features.locating import band_mean, inwards, symmetric_part
from galindex.features.peaks import find_peaks
from galindex.features.profiles import SHAPE_RADII, Oval, Profile, profile_of, shaped

LEAST_HALF_SIDE, LONGEST_SIDE = 32, 132  # of the grid
ANCHORED_HALF_SIDE = 48
WANTED_RADII, ENOUGH_RADII = 3.4, 2.2  # Petrosian radii from the centre to the grid's edge
SKY_QUANTILE = 0.3
ALMOST, VISIBLE_SHARE = 1.1, 0.8
FAINTEST = 1e-4  # of the object's peak: the noise of an image that has none

# What makes a peak a part of the object, and not a neighbour. Distances are in Petrosian radii.
KNOT_DISTANCE, KNOT_SHARE = 1.4, 0.1  # a knot has less than this share of the object's light
BUMP_DISTANCE, BUMP_SADDLE = 2.0, 0.55  # a bump's saddle is over this share of its height
MERGER_DISTANCE, BRIDGE = 1.8, 0.08  # a companion's saddle is over this share of the lower peak
STAR_WIDTHS, STAR_WINGS, STAR_CONTRAST = (1.2, 1.6, 3.0), (2.0, 1.3, 1.05), 3.0
FELLOW_KNOTS = 2  # a bright point is one more knot, if so many others are half as high
OUTSHINING, DAZZLING = 1.3, 8.0  # times the object's height, for a wider neighbour and for any
CLEARANCE = 0.6  # of the distance to such a neighbour, the most that the object's radius can be
DWARFING, LOOMING = 4.0, 1.5  # times the object's light

HALO_SHARE, HALO_DISTANCE = 0.1, 2.0  # a halo is fitted from this share of the light, at this distance
MOST_HALOS, HALO_ROUNDS = 8, 2
FELT_SHARE = 0.1  # of the object's light: a halo that adds less under it is left for the families to see
MASK_REACH, MASK_CONTRAST, EDGE_SHARE = 2.0, 3.0, 0.5
SKY_CELLS, EVEN_SHARE = 6, 0.03  # of the light at the Petrosian radius
NAN = np.float32("nan")


class Aim(NamedTuple):
    """The object to isolate, in the frame's pixels.

    Attributes:
        radius: Of its core if `is_anchored`, and otherwise of all that is visible of it.
        is_anchored: Whether the user gave its position. Then a galaxy that overlaps it is no part of it.
        is_multiple: Whether all that lies within the radius is its own, as a radio source's lobes are.
    """

    oval: Oval
    radius: float
    is_anchored: bool = False
    is_multiple: bool = False


class Isolated:
    """Lengths and positions are in the grid's blocks.

    Attributes:
        bands, whole: The grid as it was, with NaN for gaps, and its band mean above the sky.
        usable: That without neighbours, and NaN also where it is `masked`.
        light: `usable`, with what it lacks filled in from the object's profile.
        oval, radius: The object's shape and Petrosian radius, roughly.
        has_neighbours: Whether anything was taken out.
        is_crowded: Whether it lies on so much other light that its outskirts could not be told from that.
        has_companion: Whether another galaxy overlaps it so far that it was measured as a part.
    """

    def __init__(self, flux: np.ndarray, aim: Aim, half_side: float) -> None:
        step = math.ceil(2 * half_side / LONGEST_SIDE)
        self.grid = grid = Grid.about(*aim.oval[:2], 2 * math.ceil(half_side / step) + 1, step).within(
            flux.shape
        )
        x, y = grid.on_grid(*aim.oval[:2])
        self.oval = aim.oval._replace(x=min(max(x, 0), grid.columns - 1), y=min(max(y, 0), grid.rows - 1))
        self.aim, self.bands = aim._replace(radius=aim.radius / step), grid.cut(flux)
        whole = np.ascontiguousarray(band_mean(self.bands))
        self.gaps, self.masked = np.isnan(whole), np.zeros(whole.shape, bool)
        self._halos: dict[int, np.ndarray] = {}
        self._behind: np.ndarray | None = None

        smooth = smoothed(whole, 1.0)
        sky = _outer_quantile(smooth[..., None], SKY_QUANTILE)[0]
        self._smooth, self.whole = np.fmax(smooth - sky, 0), whole - sky
        self.height = float(self._smooth[round(self.oval.y), round(self.oval.x)])
        self.smooth_noise = max(noise_of(smooth, 4), FAINTEST * self.height, 1e-12)
        self._peaks = find_peaks(self._smooth, self.smooth_noise)
        self._separate()

    @cached_property
    def behind(self) -> np.ndarray:
        """What each band has under the object: its sky, and the halos that reach it. It may be one pixel."""
        if self._behind is not None:
            return self._behind
        body = self.oval.on(self.light.shape) < self.radius if self._halos else None
        felt = [
            n for n, halo in self._halos.items() if halo[body].sum() > FELT_SHARE * self.light[body].sum()
        ]
        behind = self._in_colour(felt)
        return behind + _outer_quantile(self.bands - behind if felt else self.bands, 0.5)

    def without_halos(self, pixels: np.ndarray) -> np.ndarray:
        """The frame's pixels in the grid's window, less what is `behind`."""
        rows, columns, bands = (pixels := pixels[self.grid.window]).shape
        if self.behind.size == bands:
            return (pixels.reshape(rows, -1) - np.tile(self.behind.ravel(), columns)).reshape(pixels.shape)
        return pixels - cv2.resize(self.behind, (columns, rows)).reshape(pixels.shape)

    def petrosian_radius(self, profile: Profile) -> float:
        least = self.aim.radius * (0.8 if self.aim.is_multiple else 1.0 if self.aim.is_anchored else 0.15)
        return profile.less(profile.outskirts()[1]).petrosian_radius(least)

    def _separate(self) -> None:
        peaks, rest = self._peaks, self.whole
        is_centre, is_dominant = self._centre_and_dominant()
        if is_dominant.any():
            rest = self._without_dominant(is_dominant)
            paired = self._paired(smoothed(rest, 1.0))
            cores = self._cores(is_dominant, np.zeros_like(rest))
            usable = np.where(cores, NAN, rest)[..., None]
            *_, self.oval, self.radius = glow_under(
                usable, self.oval, self._least_radius(), self._most_radius(is_dominant)
            )
            paired -= np.float32(
                np.interp(2 * self.radius, *profile_of(paired, self.oval.on(rest.shape))[:2])
            )
        else:
            paired = self._paired(self._smooth)
            self._fit_body(paired)
            if not self.aim.is_anchored:  # a lopsided galaxy is larger than its paired light
                self.radius = max(self.radius, VISIBLE_SHARE * self.aim.radius)
        body = max(float(paired[self.oval.on(rest.shape) < 1.5 * self.radius].sum()), 1e-12)
        distance = (
            self.oval._replace(axis_ratio=(1 + 2 * self.oval.axis_ratio) / 3).radii(peaks.x, peaks.y)
            / self.radius
        )
        is_neighbour = is_dominant | ~self._is_part(distance, peaks.light / body, is_centre, paired)
        self.has_neighbours = bool(is_neighbour.any())
        if self.has_neighbours:
            is_large = is_neighbour & (
                peaks.flux > HALO_SHARE * body * np.maximum(distance / HALO_DISTANCE, 1) ** 4
            )
            self._mask(np.flatnonzero(is_neighbour & ~is_large & ~is_dominant))
            if (is_large | is_dominant).any():
                rest = self._without_large(
                    is_large | is_dominant, rest, paired, is_crowded=bool(is_dominant.any())
                )
            rest = np.where(self.masked, NAN, rest)
        self.is_crowded = bool(is_dominant.any()) and not self._is_even(rest)
        self.usable = self._without_glow(self._most_radius(is_dominant)) if self.is_crowded else rest
        radii = self.oval.on(self.usable.shape)
        own = profile_of(self.usable, radii).drawn(radii)
        slopes, left = sky_slope((self.usable - own)[..., None])
        if left < SLOPE_EXPLAINS:
            self.usable = self.usable - tilt(own.shape, slopes)[..., 0]
        self.light = np.where(self.gaps | self.masked, own, self.usable)

    def _centre_and_dominant(self) -> tuple[np.ndarray, np.ndarray]:
        """Which peak is the object's own, and which so outshine it that they come first."""
        peaks, aim = self._peaks, self.aim
        distance = self.oval.radii(peaks.x, peaks.y)
        if aim.is_anchored:
            is_centre = distance < 1.5 + aim.radius / 2
            needed = np.where(peaks.width > 1.2 * aim.radius, OUTSHINING, DAZZLING)
            is_brighter = peaks.height > needed * max(self.height, self.smooth_noise)
            looms = (
                self._is_on_edge() & (peaks.flux > LOOMING * peaks.light[is_centre].sum()) & is_centre.any()
            )
            return is_centre, ~is_centre & (is_brighter | looms)
        is_centre = distance < (1.1 * aim.radius if aim.is_multiple else 1.5 + aim.radius / 8)
        if (own := peaks.basins[round(self.oval.y), round(self.oval.x)]) >= 0:
            is_centre[own] |= not is_centre.any() and peaks.height[own] < STAR_CONTRAST * self.height
        is_inside = is_centre | (distance < aim.radius)
        return is_centre, ~is_inside & (peaks.flux > DWARFING * peaks.flux[is_inside].sum()) & is_inside.any()

    def _is_part(
        self, distance: np.ndarray, share: np.ndarray, is_centre: np.ndarray, paired: np.ndarray
    ) -> np.ndarray:
        peaks = self._peaks
        is_minor = (share < KNOT_SHARE) & (distance < KNOT_DISTANCE)
        is_bump = (peaks.saddle > BUMP_SADDLE * peaks.height) & (distance < BUMP_DISTANCE)
        is_merging = (
            ~(is_centre | is_bump) & (share >= KNOT_SHARE) & (share < DWARFING) & (not self.aim.is_anchored)
        )
        is_merging &= np.hypot(peaks.x - self.oval.x, peaks.y - self.oval.y) < MERGER_DISTANCE * self.radius
        # A peak that is higher than the object's own has its saddle there.
        saddles = np.where(
            peaks.height > self.height,
            peaks.saddle[is_centre].max(initial=self.height / 2 * (not is_centre.any())),
            0,
        )
        is_merging &= np.maximum(peaks.saddle, saddles) > BRIDGE * np.minimum(peaks.height, self.height)
        knots = peaks.height[is_minor & ~is_centre]
        for number in np.flatnonzero(is_merging).tolist():
            is_minor[number] = np.count_nonzero(knots > peaks.height[number] / 2) >= FELLOW_KNOTS
            is_merging[number] = not self._is_star(number, paired)
        nuclei = is_centre.any() + np.count_nonzero(is_merging & ~is_minor)
        self.has_companion = bool(nuclei > 1)
        return is_centre | is_minor | is_bump | is_merging

    def _is_star(self, number: int, paired: np.ndarray) -> bool:
        """Sharp, far above the object's own light there, and with hardly more light than a Gaussian."""
        peaks = self._peaks
        width, beneath = peaks.width[number], paired[int(peaks.y[number]), int(peaks.x[number])]
        own_width = math.sqrt(max(width**2 - 1, 0))  # less the smoothing
        own_width *= self.grid.step if own_width > 1 else 1  # below that, blocks cannot tell
        if own_width > STAR_WIDTHS[-1] or peaks.height[number] < STAR_CONTRAST * beneath:
            return False
        unpaired = (self._smooth - paired)[peaks.basins == number]
        return (
            unpaired.sum()
            < np.interp(own_width, STAR_WIDTHS, STAR_WINGS) * 2 * math.pi * width**2 * unpaired.max()
        )

    def _paired(self, smooth: np.ndarray) -> np.ndarray:
        """Only the light that has a twin is surely the object's own."""
        if not self.gaps.any():
            return symmetric_part(smooth, self.oval.x, self.oval.y)
        paired = symmetric_part(np.where(self.gaps, np.float32(1e9), smooth), self.oval.x, self.oval.y)
        return np.where(paired < 1e6, paired, np.float32(0))

    def _least_radius(self) -> float:
        return max(2.5 * self.aim.radius if self.aim.is_anchored else self.aim.radius / 2, 3.0)

    def _most_radius(self, is_dominant: np.ndarray) -> float:
        """An object that reached far brighter ones could not be told from them."""
        x, y = self._peaks.x[is_dominant] - self.oval.x, self._peaks.y[is_dominant] - self.oval.y
        return max(
            min(CLEARANCE * float(np.hypot(x, y).min()), max(self.gaps.shape) / 4), self._least_radius()
        )

    def _mask(self, numbers: np.ndarray) -> None:
        reaches = np.zeros(len(self._peaks.x))
        reaches[numbers] = MASK_REACH * np.sqrt(self._peaks.area[numbers] / math.pi) + 1
        self.masked = cv2.dilate(self._peaks.within(reaches), np.ones((3, 3), np.uint8)).view(bool)

    def _is_on_edge(self) -> np.ndarray:
        """Such a peak is only the slope of something beyond the grid, which no ellipse about it fits."""
        (rows, columns), peaks = self.gaps.shape, self._peaks
        return (np.minimum(peaks.x, peaks.y) < 2) | (peaks.x > columns - 3) | (peaks.y > rows - 3)

    def _with_middles(self, is_chosen: np.ndarray) -> list[int]:
        return np.flatnonzero(is_chosen & ~self._is_on_edge())[:MOST_HALOS].tolist()

    def _without_dominant(self, is_dominant: np.ndarray) -> np.ndarray:
        rest, basins = self.whole, self._peaks.basins
        core = self.oval.on(rest.shape) < 1.5 * self._least_radius()
        for number in self._with_middles(is_dominant):
            self._halos[number] = self._halo(number, rest, core | (basins >= 0) & (basins != number))
            rest = rest - self._halos[number]
        return rest

    def _without_large(
        self, is_large: np.ndarray, rest: np.ndarray, paired: np.ndarray, *, is_crowded: bool
    ) -> np.ndarray:
        """The object and each large neighbour are fitted in turn, each to what the others leave."""
        basins, radii = self._peaks.basins, self.oval.on(rest.shape)
        is_foreign, large = np.append(is_large, False)[basins], self._with_middles(is_large)

        def own_light(image: np.ndarray) -> np.ndarray:
            return (
                profile_of(np.where(radii < 3 * self.radius, image, NAN) if is_crowded else image, radii)
                .falling()
                .drawn(radii)
            )

        own = own_light(paired)
        for _ in range(HALO_ROUNDS if large else 0):
            for number in large:
                rest = rest + self._halos.get(number, 0)
                elsewhere = self.masked | (basins != number) & (is_foreign | (own > self._smooth / 2))
                self._halos[number] = self._halo(number, rest - own, elsewhere)
                rest -= self._halos[number]
            usable = np.where(self.masked | self._cores(is_large, own), NAN, rest)
            if not is_crowded:
                self._fit_body(np.where(np.isnan(usable), own, usable))
                radii = self.oval.on(rest.shape)
            own = own_light(usable)
        self.masked |= self._cores(is_large, own)
        return rest

    def _cores(self, is_chosen: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Where these neighbours are so bright that their own structure would show after any fit."""
        row, column, basins = round(self.oval.y), round(self.oval.x), self._peaks.basins
        around = self._smooth[max(0, row - 4) : row + 5, max(0, column - 4) : column + 5]
        beneath = max(float(around.min() - own[max(0, row - 4), max(0, column - 4)]), 0)
        beneath = max(beneath, sum(float(halo[row, column]) for halo in self._halos.values()))
        level = np.maximum(2 * own, MASK_CONTRAST * beneath + self.smooth_noise)
        level[np.append(self._is_on_edge(), False)[basins]] += (
            EDGE_SHARE * self.height
        )  # the glow takes the rest
        return (
            np.append(is_chosen, False)[basins]
            & (self._smooth > level)
            & (self.oval.on(own.shape) > self._least_radius())
        )

    def _halo(self, number: int, image: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
        """A neighbour as ellipses that fall outwards, from the pixels that are its own or sky."""
        peaks, (rows, columns) = self._peaks, image.shape
        x, y = _summit(self._smooth, int(peaks.x[number]), int(peaks.y[number]))
        reach = min(math.hypot(x - self.oval.x, y - self.oval.y), 3 * math.sqrt(peaks.area[number] / math.pi))
        reach = max(min(reach, x + 1, y + 1, columns - x, rows - y), 4)
        radii = shaped(symmetric_part(self._smooth, x, y), Oval(x, y), reach, 4).on(image.shape)
        return profile_of(np.where(elsewhere, NAN, image), radii).falling().drawn(radii)

    def _is_even(self, rest: np.ndarray) -> bool:
        """Whether the halos have left a flat sky. Then the object may be followed further out."""
        radii = self.oval.on(rest.shape)
        profile = profile_of(rest, radii)
        left = np.nan_to_num(rest - profile.drawn(radii))
        edge = np.interp(self.radius, *profile[:2]) - profile.outskirts()[1]
        if unevenness(left, 0.9) > max(EVEN_SHARE * edge, self.smooth_noise):
            return False
        self._fit_body(np.where(np.isnan(rest), profile.drawn(radii), rest))
        return True

    def _in_colour(self, numbers: list[int]) -> np.ndarray:
        """The sum of some halos, each in the colour of its core."""
        total = np.zeros((1, 1, self.bands.shape[2]), np.float32)
        for number in numbers:
            halo = self._halos[number]
            core = self.bands[(self._peaks.basins == number) & (halo >= halo.max() / 10) & ~self.gaps]
            colour = core.sum(axis=0) - len(core) * _outer_quantile(self.bands, SKY_QUANTILE)
            total = total + halo[..., None] * (colour / colour.mean() if colour.mean() > 0 else np.float32(1))
        return total

    def _without_glow(self, most: float) -> np.ndarray:
        """What the halos leave is smooth only near the object, so the grid shrinks to that."""
        halos = np.broadcast_to(self._in_colour([*self._halos]), self.bands.shape)
        rest = np.where(self.masked[..., None], NAN, self.bands - halos)
        part, glow, oval, self.radius = glow_under(
            rest, self.oval, max(0.7 * self.radius, self._least_radius()), most
        )
        self.grid, self.oval = (
            self.grid.part(part),
            Oval(*part.on_grid(oval.x, oval.y), oval.axis_ratio, oval.angle),
        )
        self._behind = halos[part.window] + glow
        self.bands, self.whole, self.gaps, self.masked = (
            image[part.window] for image in (self.bands, self.whole, self.gaps, self.masked)
        )
        return np.ascontiguousarray(band_mean(rest[part.window] - glow))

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
    half_side = (
        max(ANCHORED_HALF_SIDE, 10 * aim.radius) if aim.is_anchored else max(LEAST_HALF_SIDE, 3 * aim.radius)
    )
    while True:
        found = Isolated(flux, aim, min(half_side, furthest, LONGEST_SIDE / 2 * (min(height, width) // 8)))
        if ALMOST * half_side >= min(furthest, ENOUGH_RADII * found.radius * found.grid.step):
            return found
        half_side = WANTED_RADII * found.radius * found.grid.step


def unevenness(residual: np.ndarray, share: float = 0.5) -> float:
    """How far an image strays from 0 on large scales: a quantile of the means of its parts. No NaN."""
    side = min(residual.shape) // SKY_CELLS or 1
    cells = Grid(0, 0, side, len(residual) // side, residual.shape[1] // side).cut(residual)
    return float(np.sort(np.abs(cells), axis=None)[int(share * cells.size)])


def _outer_quantile(bands: np.ndarray, share: float) -> np.ndarray:
    """Of each band, in the half of the image that is furthest from its middle."""
    rows, columns, count = bands.shape
    step = 1 + max(rows, columns) // 48
    sample = bands[::step, ::step]
    outer = inwards(*sample.shape[:2])[: sample.size // count // 2]
    values = np.sort(sample.reshape(-1, count).take(outer, axis=0).T)
    present = int(values[0].searchsorted(np.inf))
    return values[:, int(share * present)] if present else np.zeros(count, np.float32)


def _summit(smooth: np.ndarray, column: int, row: int) -> tuple[float, float]:
    """The top of the parabolas through a peak's pixel."""
    lines = smooth[row, column - 1 : column + 2].tolist(), smooth[row - 1 : row + 2, column].tolist()
    x, y = ((after - before) / (2 * max(2 * top - before - after, 1e-30)) for before, top, after in lines)
    return column + x, row + y
