"""What the families measure: one cutout, with the steps that they share done once and only on demand."""

import math
from functools import cached_property

import cv2
import numpy as np

from galindex.features import morphology
from galindex.features.background import above_sky, noise_of
from galindex.features.families import family
from galindex.features.galaxy_frame import UNIT, GalaxyFrame
from galindex.features.grid import Grid
from galindex.features.isolation.anchoring import Spot, level_at, spot_at
from galindex.features.isolation.isolating import Isolated, isolate
from galindex.features.isolation.surroundings import FAINTEST, Aim
from galindex.features.lobes import with_lobes
from galindex.features.locating import (
    SEARCH_SIDE,
    SMALLEST_RADIUS,
    Ellipse,
    band_mean,
    locate,
    locate_about,
    pyramid,
)
from galindex.features.photometry import Photometry, photometry
from galindex.features.pipeline import Pipeline
from galindex.features.preparing import prepare
from galindex.features.profiles import Oval
from galindex.features.rendering import as_light
from galindex.features.stamp import cut_stamp
from galindex.features.stretch import (
    DEEP_SOFTENING,
    LEAST_PEAK,
    SKY_LEVEL,
    SOFTENING_OF_PEAK,
    Stretch,
    one_or_three_bands,
    peak_of,
)
from galindex.images.cutout import Cutout

DARK_QUANTILE = 0.02
QUICK_SIDE = 90  # the longest side on which linear flux is first looked at
CENTRED, OUTSHONE = 2.5, 5.0  # pixels; times the light of the object in the middle
WIDE_SIDE, WIDE_UNIT = 128, 28.0


class Scene:
    """A cutout, ready to be measured.

    Attributes:
        is_careful: Whether the steps that came with version 2 are on. They undo negatives and colour maps,
            level the sky, join lobes, go to the given position, and isolate the object.
        flags: What was undone.
        pixels, valid, patched, unit: The whole frame, as `Prepared`.
        is_anchored: Whether the object is sought at a given position. A radio source may have nothing there.
        is_missed: Whether that position is off the frame.
    """

    def __init__(self, cutout: Cutout, pipeline: Pipeline) -> None:
        self.is_careful = is_careful = pipeline.measures_all
        self.cutout, self.flags = as_light(cutout) if is_careful else (cutout, [])
        self._softening, cutout = SOFTENING_OF_PEAK[pipeline.stretch], self.cutout
        self.pixels, self.valid, self.patched, self._noise, self.unit = prepare(cutout, is_careful=is_careful)
        self._features: dict[str, np.ndarray] = {}
        pixels = self.pixels
        x, y = self._target = cutout.setting.target or (0, 0)
        self.is_missed = is_careful and not (
            min(x, y) > -0.5 and x < pixels.shape[1] - 0.5 and y < len(pixels) - 0.5
        )
        self.is_anchored = (
            is_careful and bool(cutout.setting.target) and not (self.is_missed or cutout.setting.is_radio)
        )

    @cached_property
    def display(self) -> np.ndarray:
        """The whole frame on the 0 to 255 scale, uint8 or float32, in one band or blue, green, red."""
        return self.stretch(self.pixels, self.valid) if self.stretch else one_or_three_bands(self.pixels)

    @cached_property
    def picture(self) -> np.ndarray:
        """`display` as uint8."""
        return as_bytes(self.display)

    @cached_property
    def grey(self) -> np.ndarray:
        """`picture` as (rows, columns), with the weights 0.299, 0.587 and 0.114 for red, green and blue."""
        picture = self.picture
        return picture[..., 0] if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)

    @cached_property
    def stretch(self) -> Stretch | None:
        """What makes display values of linear flux; None if the cutout holds display values."""
        if not self.cutout.linear:
            return None
        if alone := self.alone:
            ellipse = Ellipse(*alone.oval[:2], 1.3 * alone.radius, 1, 0, np.zeros(1), 0, False)
            peak, noise = peak_of(alone.light[..., None], ellipse), self.noise
        else:
            peak, noise = peak_of(self._light, self._first_look), self._noise
        return Stretch.of(max(peak, noise, LEAST_PEAK * self._brightest), noise, self._softening)

    @cached_property
    def spot(self) -> Spot | None:
        """The object at the given position, if there is one."""
        return spot_at(self.light_above_sky, *self._target)

    @cached_property
    def light_above_sky(self) -> np.ndarray:
        """The band mean of the whole frame, with NaN where there are no data."""
        if self.cutout.linear:
            return self._with_gaps(self._light)[..., 0]
        light, _, unit = above_sky(
            band_mean(self.pixels.astype(np.float32))[..., None], self.valid, SEARCH_SIDE
        )
        return self._with_gaps(light * np.float32(unit))[..., 0]

    @cached_property
    def alone(self) -> Isolated | None:
        """The object by itself. A whole picture in display values does without."""
        if not (self.is_anchored or (self.is_careful and self.cutout.linear)):
            return None
        if self.is_anchored:
            x, y, scale = self.spot or (*self._target, 2.0)
            aim = Aim(Oval(x, y), scale, is_anchored=True)
        else:
            aim = self._aim_unaided()
        return isolate(self._with_gaps(self.pixels.astype(np.float32, copy=False)), aim)

    @cached_property
    def noise(self) -> float:
        """Of one pixel's band mean, near the object."""
        least = FAINTEST * self.alone.around.height if self.alone else 0
        return max(noise_of(np.ascontiguousarray(self.light_above_sky[self.window])), least, 1e-12)

    @cached_property
    def photometry(self) -> Photometry | None:
        """On linear flux only."""
        return photometry(self.alone, self.light_above_sky) if self.alone and self.cutout.linear else None

    @cached_property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of the frame that `levels` show."""
        return self.alone.grid.window if self.alone else np.s_[0:, 0:]

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The pyramid that the galaxy's frame is cut from. It lacks any halo that the galaxy lies on."""
        if not self.alone:
            return pyramid(self.display)
        valid = None if self.valid is None else self.valid[self.window]
        pixels = self.alone.without_halos(self.pixels)
        if self.stretch:
            return pyramid(self.stretch(pixels, valid))
        pixels = np.maximum(one_or_three_bands(pixels) + np.float32(SKY_LEVEL), 1)
        return pyramid(pixels if valid is None else pixels * valid[..., None])

    @cached_property
    def frame(self) -> GalaxyFrame:
        if not (alone := self.alone):
            return GalaxyFrame(self.levels, self._located(self.levels))
        x, y = self.photometry.oval[:2] if self.photometry else alone.grid.in_frame(*alone.oval[:2])
        rows, columns = self.window
        x, y = x - columns.start, y - rows.start
        ellipse = locate_about(self.levels, x, y, alone.radius * alone.grid.step)
        if not self.is_anchored and (look := self._first_look).is_multiple:
            ellipse = look._replace(x=x, y=y, sky=ellipse.sky, noise=ellipse.noise)
        return GalaxyFrame(self.levels, ellipse)

    @cached_property
    def morphology(self) -> morphology.Morphology:
        if self.photometry:
            return self.photometry.morphology
        stamp, unit = self.frame.stamp, UNIT
        if self.stretch:  # room for the whole Petrosian aperture, above the sky that the stretch measured
            ellipse = self.frame.ellipse._replace(sky=np.full(1, SKY_LEVEL, np.float32))
            levels = [band_mean(level)[..., None] for level in self.levels]
            stamp, unit = cut_stamp(levels, ellipse, WIDE_SIDE, WIDE_UNIT), WIDE_UNIT
        return morphology.on_stamp(self.as_flux(stamp.light), stamp.radii * np.float32(unit))

    def features(self, name: str) -> np.ndarray:
        """Those of one family, with NaN where there is no value."""
        if name not in self._features:
            self._features[name] = values = np.array(family(name).measure(self), np.float32)
            values[np.isinf(values)] = np.nan
        return self._features[name]

    def in_depth(self) -> np.ndarray:
        """The whole frame for the eye, which wants to see both the faint object and its bright neighbours."""
        if not self.cutout.linear:
            return self.display
        noise = noise_of(self.light_above_sky)
        darkest = np.float32(min(np.nanquantile(self.light_above_sky, DARK_QUANTILE) + 2 * noise, 0))
        return Stretch.of(self._brightest - float(darkest), noise, DEEP_SOFTENING)(
            self.pixels - darkest, self.valid
        )

    def as_flux(self, light: np.ndarray) -> np.ndarray:
        """Undo the stretch on light above the sky. A JPEG's stretch is unknown, so squaring stands in."""
        return self.stretch.inverse(light) if self.stretch else light * np.abs(light)

    @cached_property
    def _light(self) -> np.ndarray:
        return band_mean(self.pixels)[..., None]

    @cached_property
    def _brightest(self) -> float:
        return max(float(self._light.max()), 1e-6)

    @cached_property
    def _first_look(self) -> Ellipse:
        """A deep stretch shows the galaxy even beside a star that outshines it a thousand times."""
        deep = Stretch.of(self._brightest, self._noise, DEEP_SOFTENING)
        if self.is_careful and self.valid is None and len(levels := pyramid(self._light, QUICK_SIDE)) > 1:
            zoom, found = 2 ** (len(levels) - 1), self._located([deep(levels[-1], None)])
            if found.radius >= SMALLEST_RADIUS:  # then no finer level need be stretched
                x, y = ((at + 0.5) * zoom - 0.5 for at in found[:2])
                return found._replace(x=x, y=y, radius=found.radius * zoom)
        return self._located(pyramid(deep(self._light, self.valid)))

    def _aim_unaided(self) -> Aim:
        """A bright star can draw the first look towards itself, and off the galaxy in the middle."""
        look, light = self._first_look, self.light_above_sky
        oval, middle = (
            Oval(look.x, look.y, look.axis_ratio, look.angle),
            (np.array(light.shape[::-1]) - 1) / 2,
        )
        is_drawn = CENTRED < math.dist(oval[:2], middle) < 2 * look.radius and not look.is_multiple
        if is_drawn and (spot := spot_at(light, *middle)) and math.dist(oval[:2], spot[:2]) > CENTRED:
            near = Grid.about(look.x, look.y, 2 * round(look.radius) + 1).cut(light, 0)
            if np.nanmax(near) > OUTSHONE * level_at(light, spot.x, spot.y, 1)[0]:
                oval = Oval(spot.x, spot.y)
        return Aim(oval, look.radius, False, look.is_multiple)

    def _located(self, levels: list[np.ndarray]) -> Ellipse:
        ellipse = locate(levels)
        if self.is_careful and self.pixels.shape[2] == 1:
            return with_lobes(levels, ellipse, is_radio=self.cutout.setting.is_radio)
        return ellipse

    def _with_gaps(self, pixels: np.ndarray) -> np.ndarray:
        return pixels if self.valid is None else np.where(self.valid[..., None], pixels, np.float32("nan"))


def as_bytes(display: np.ndarray) -> np.ndarray:
    return display if display.dtype == np.uint8 else np.clip(display + 0.5, 0, 255).astype(np.uint8)
