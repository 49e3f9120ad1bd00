"""Light against elliptical radius: an object's shape, its profile, and the model that the profile makes."""

import math
from typing import NamedTuple

import numpy as np

from galindex.parallel.compiled import kernel

# Rings are a pixel wide near the centre, and then grow with their radius.
_KNEE, _FINE, _FURTHEST = 9.0, 4, 1024
_RADII = (np.arange(_FINE * _FURTHEST) + 0.5) / _FINE
_RING_AT = np.where(_RADII < _KNEE, _RADII, _KNEE * (1 + np.log(_RADII / _KNEE))).astype(np.uint32)
PETROSIAN_RATIO = 0.2
LEAST_PETROSIAN_RADIUS = 1.5
THINNEST = 0.08
SHAPE_RADII = 1.4  # Petrosian radii within which a shape is taken
CENTROID_GAIN, SETTLED = 1.6, 0.005  # the weight holds each step back; pixels
OUTER_SHARE = 0.5  # of the pixels


class Oval(NamedTuple):
    """A centre, and the shape of the ellipses about it. The angle is as in `Ellipse`."""

    x: float
    y: float
    axis_ratio: float = 1.0
    angle: float = 0.0

    def radii(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The semi-major axis of the ellipse through each point."""
        cos, sin, dx, dy = math.cos(self.angle), math.sin(self.angle), x - self.x, y - self.y
        along, across = dx * cos + dy * sin, dy * (cos / self.axis_ratio) - dx * (sin / self.axis_ratio)
        return np.sqrt(along * along + across * across)

    def on(self, shape: tuple[int, ...]) -> np.ndarray:
        """`radii` for each pixel of an image."""
        return _radii(shape[0], shape[1], *map(float, self))


class Profile(NamedTuple):
    """For each ring that has data: its mean radius, its mean light, and its number of pixels."""

    radius: np.ndarray
    light: np.ndarray
    pixels: np.ndarray

    def drawn(self, radii: np.ndarray) -> np.ndarray:
        """The image of this profile."""
        table = np.interp(_RADII[: int(_FINE * self.radius[-1]) + 2], self.radius, self.light)
        return _looked_up(table.astype(np.float32), radii)

    def outskirts(self) -> tuple[float, float]:
        """The mean radius and light of the outer rings."""
        return _outskirts(*self)

    def less(self, sky: float) -> "Profile":
        return self._replace(light=self.light - sky)

    def falling(self) -> "Profile":
        """Made to fall outwards to nothing, as the light of one object on an even sky does."""
        light = _never_rising(self.light, self.pixels)
        return self._replace(light=light - light[-1])

    def petrosian_radius(self, least: float = LEAST_PETROSIAN_RADIUS) -> float:
        """Where the light first falls to a fifth of the mean inside; at most, the last ring's radius."""
        return _petrosian_radius(self.radius, self.light, max(float(least), LEAST_PETROSIAN_RADIUS))


def profile_of(image: np.ndarray, radii: np.ndarray) -> Profile:
    """NaN is left out. An image with no data gives one ring with no light."""
    return Profile(*_ring_means(image, radii, _RING_AT))


def shaped(image: np.ndarray, oval: Oval, reach: float, rounds: int) -> Oval:
    """With the shape of the light within `reach` along the major axis. The centre stays."""
    return Oval(oval.x, oval.y, *_shape(image, *map(float, oval), float(reach), rounds))


def centred(image: np.ndarray, oval: Oval, reach: float, *, rounds: int = 0) -> Oval:
    """At the centroid of the light within `reach`; with `rounds`, under a weight that follows it. No NaN."""
    x, y = _centroid(image, float(oval.x), float(oval.y), float(reach), rounds)
    return oval._replace(x=x, y=y) if math.hypot(x - oval.x, y - oval.y) < reach / 2 else oval


@kernel
def _centroid(image: np.ndarray, x: float, y: float, reach: float, rounds: int) -> tuple[float, float]:
    zero, one, scale = np.float32(0), np.float32(1), np.float32(1 / reach**2)
    for _ in range(max(rounds, 1)):
        total = sum_x = sum_y = zero
        first, last = max(0, int(x - reach)), min(image.shape[1], int(x + reach) + 2)
        for row in range(max(0, int(y - reach)), min(len(image), int(y + reach) + 2)):
            dy, start, values = np.float32(row - y), np.float32(first - x), image[row, first:last]
            for column in range(len(values)):
                dx = np.float32(np.int32(column)) + start
                depth = max(one - (dx * dx + dy * dy) * scale, zero)
                light = values[column] * (depth * depth if rounds else np.float32(depth > zero))
                total, sum_x, sum_y = total + light, sum_x + light * dx, sum_y + light * dy
        if not abs(sum_x) + abs(sum_y) < reach * total:
            break
        gain = (CENTROID_GAIN if rounds else 1) / float(total)
        x, y = x + gain * float(sum_x), y + gain * float(sum_y)
        if gain * float(abs(sum_x) + abs(sum_y)) < SETTLED:
            break
    return x, y


@kernel
def _radii(height: int, width: int, x: float, y: float, axis_ratio: float, angle: float) -> np.ndarray:
    radii = np.empty((height, width), np.float32)
    cos, sin, squeeze = np.float32(math.cos(angle)), np.float32(math.sin(angle)), np.float32(1 / axis_ratio)
    for row in range(height):
        dy = np.float32(row - y)
        for column in range(width):
            dx = np.float32(np.int32(column)) - np.float32(x)
            along, across = dx * cos + dy * sin, (dy * cos - dx * sin) * squeeze
            radii[row, column] = math.sqrt(along * along + across * across)
    return radii


@kernel
def _ring_means(
    image: np.ndarray, radii: np.ndarray, ring_at: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sums, values, places = np.zeros((2, int(ring_at[-1]) + 1, 3), np.float32), image.ravel(), radii.ravel()
    for pixel in range(len(values)):
        if not math.isnan(values[pixel]):
            ring = ring_at[np.uint32(min(places[pixel] * np.float32(_FINE), np.float32(len(ring_at) - 1)))]
            turn = np.uint32(pixel & 1)  # two sets of sums, so that one addition need not wait for the last
            sums[turn, ring, 0] += places[pixel]
            sums[turn, ring, 1] += values[pixel]
            sums[turn, ring, 2] += np.float32(1)
    means, count = np.zeros((3, sums.shape[1])), 0
    for ring in range(sums.shape[1]):
        pixels = sums[0, ring, 2] + sums[1, ring, 2]
        if pixels > 0:
            for part in range(2):
                means[part, count] = (sums[0, ring, part] + sums[1, ring, part]) / pixels
            means[2, count] = pixels
            count += 1
    count = max(count, 1)
    return means[0, :count], means[1, :count], means[2, :count]


@kernel
def _looked_up(table: np.ndarray, radii: np.ndarray) -> np.ndarray:
    image, last = np.empty_like(radii), np.float32(len(table) - 1)
    for row in range(len(radii)):
        for column in range(radii.shape[1]):
            image[row, column] = table[np.uint32(min(radii[row, column] * np.float32(_FINE), last))]
    return image


@kernel
def _never_rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each run of rings that rises is replaced by its mean."""
    level = values.copy()
    for last in range(1, len(level)):
        first, total, weight = last, values[last] * weights[last], weights[last]
        while first and level[first - 1] * weight < total:
            first -= 1
            total, weight = total + level[first] * weights[first], weight + weights[first]
        level[first : last + 1] = total / weight
    return level


@kernel
def _petrosian_radius(radius: np.ndarray, light: np.ndarray, least: float) -> float:
    inside, edge, earlier = 0.0, 0.0, 1.0
    for ring in range(len(radius)):
        here = inside + light[ring] * (radius[ring] ** 2 - edge**2)
        ratio = light[ring] * radius[ring] ** 2 / here if here > 0 else 1.0
        if ratio < PETROSIAN_RATIO and ring and radius[ring] > least:
            share = (PETROSIAN_RATIO - ratio) / max(earlier - ratio, PETROSIAN_RATIO - ratio)
            return max(radius[ring] - share * (radius[ring] - radius[ring - 1]), least)
        outer = (radius[ring] + radius[min(ring + 1, len(radius) - 1)]) / 2
        inside, edge, earlier = inside + light[ring] * (outer**2 - edge**2), outer, ratio
    return max(radius[-1], least)


@kernel
def _shape(
    image: np.ndarray, x: float, y: float, axis_ratio: float, angle: float, reach: float, rounds: int
) -> tuple[float, float]:
    """Second moments under a weight of the same shape, which is exact for similar ellipses. No NaN."""
    zero, one = np.float32(0), np.float32(1)
    first, last = max(0, int(x - reach)), min(image.shape[1], int(x + reach) + 2)
    for _ in range(rounds):
        cos, sin = np.float32(math.cos(angle) / reach), np.float32(math.sin(angle) / reach)
        squeeze, total, xx, xy, yy = np.float32(1 / axis_ratio), 0.0, 0.0, 0.0, 0.0
        for row in range(max(0, int(y - reach)), min(len(image), int(y + reach) + 2)):
            dy, start, values = np.float32(row - y), np.float32(first - x), image[row, first:last]
            row_sum = row_x = row_xx = zero
            for column in range(len(values)):
                dx = np.float32(np.int32(column)) + start
                along, across = dx * cos + dy * sin, (dy * cos - dx * sin) * squeeze
                weight = max(one - along * along - across * across, zero) * values[column]
                row_sum, row_x, row_xx = row_sum + weight, row_x + weight * dx, row_xx + weight * dx * dx
            total, xx = total + float(row_sum), xx + float(row_xx)
            xy, yy = xy + float(row_x * dy), yy + float(row_sum * dy * dy)
        spread, mean = math.hypot((xx - yy) / 2, xy), (xx + yy) / 2
        if not (total > 0 and mean > spread):
            break
        own = min(total / 12, (mean - spread) / 2)  # a pixel's own variance
        axis_ratio = max(math.sqrt((mean - spread - own) / (mean + spread - own)), THINNEST)
        angle = math.atan2(2 * xy, xx - yy) / 2
    return axis_ratio, angle


@kernel
def _outskirts(radius: np.ndarray, light: np.ndarray, pixels: np.ndarray) -> tuple[float, float]:
    first, count, wanted = len(pixels) - 1, pixels[-1], OUTER_SHARE * pixels.sum()
    while first and count <= wanted:
        first -= 1
        count += pixels[first]
    weights = pixels[first:] / max(count, 1.0)
    return (radius[first:] * weights).sum(), (light[first:] * weights).sum()
