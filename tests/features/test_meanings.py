import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from galindex.features.families import meaning_of
from galindex.images.discovery import discover
from galindex.images.loading import read
from galindex.simulation import TYPES, simulate_flux, simulate_picture
from tests.features.shapes import FAMILIES, NAMES, blob, described, features, noisy, polar

ROOT = Path(__file__).parents[2]
SHAPE = (128, 128)
RADIUS, AZIMUTH = polar(SHAPE)
X, Y = RADIUS * np.cos(AZIMUTH), RADIUS * np.sin(AZIMUTH)
RED, GREEN, BLUE = np.array([[0, 0.3, 1], [0, 1, 0], [1, 0.5, 0]])


def bell(offset, sigma):
    return np.exp(-0.5 * (offset / sigma) ** 2)


def disc(radius):
    return 100 * np.exp(-radius / 18) + 20 * bell(radius, 3)


def tilted(axis_ratio):
    return disc(polar(SHAPE, axis_ratio=axis_ratio)[0])


def outlined(power):
    """Isophotes that are boxes for a power above 2, and lenses below."""
    return disc((np.abs(X) ** power + np.abs(Y / 0.6) ** power) ** (1 / power))


def wave(order, winding=0):
    return DISC * np.cos(order * AZIMUTH - winding * np.log(1 + RADIUS)) * (1 - bell(RADIUS, 3))


def ring(radius):
    return 35 * bell(RADIUS - radius, 2.5)


def knots(radius, count=8, sigma=1.3):
    centres = 63 + 63j + radius * np.exp(2j * np.pi * np.arange(count) / (count - 0.15))
    return sum(45 * blob(SHAPE, sigma, centre=(centre.real, centre.imag)) for centre in centres)


def tinted(light, colour):
    return light[..., None] * colour


DISC = disc(RADIUS)
GREY = tinted(DISC, np.ones(3))
BAR = 70 * blob(SHAPE, 14, axis_ratio=0.25, angle=0.6)
BULGE = 70 * blob(SHAPE, 3)
KNOTS = knots(19)
LANE = -0.6 * tinted(DISC * bell(Y - 7, 1.5), [1, 0.7, 0.3])
PICTURES = {
    "disc": DISC,
    "bright disc": 1.8 * DISC,
    "bulge": DISC + BULGE,
    "flat top": 100 * bell(RADIUS, 18),
    "tilted": tilted(0.6),
    "edge-on": tilted(0.25),
    "edge-on with bulge": tilted(0.25) + 60 * blob(SHAPE, 2.5),
    "bow tie": 100 * np.exp(-np.abs(X) / 18) * bell(Y, 2 + 0.3 * np.abs(X)),
    "box": outlined(3.5),
    "lens": outlined(1.3),
    "bar": DISC + BAR,
    "slanting bar": tilted(0.6) + 50 * blob(SHAPE, 6, axis_ratio=0.3, angle=0.8),
    "inner ring": DISC + ring(10),
    "ring": DISC + ring(17),
    "arms": DISC + 0.5 * wave(2, winding=5),
    "open arms": DISC + 0.5 * wave(2, winding=2.5),
    "three arms": DISC + 0.3 * wave(3, winding=5),
    "lopsided": DISC + 0.3 * wave(1),
    "spokes": DISC + 0.3 * wave(8),
    "knots": DISC + KNOTS,
    "odd knots": DISC + knots(19, count=7),
    "broad knots": DISC + knots(19, count=4, sigma=4),
    "holes": DISC - 0.7 * KNOTS,
    "red bulge": GREY + tinted(BULGE, RED),
    "red disc": GREY + tinted(0.4 * DISC, RED),
    "green disc": GREY + tinted(0.4 * DISC, GREEN),
    "blue outskirts": GREY * (1 + tinted(np.minimum(RADIUS / 50, 1), BLUE - RED)),
    "dust lane": GREY + LANE,
    "blue knots": GREY + tinted(KNOTS, BLUE),
    "red knots": GREY + tinted(KNOTS, RED),
    "green knots": GREY + tinted(knots(30), GREEN),
    "star": DISC + 150 * blob(SHAPE, 2, centre=(78, 63)),
    "companion": DISC + 150 * blob(SHAPE, 3, centre=(95, 63)),
    "small": disc(2 * RADIUS),
    "small with neighbour": disc(2 * RADIUS) + 150 * blob(SHAPE, 5, centre=(63, 103)),
    "small edge-on": disc(2 * polar(SHAPE, axis_ratio=0.3)[0]),
    "tail": disc(2 * polar(SHAPE, axis_ratio=0.3)[0]) + 40 * bell(Y - X * X / 60, 2.5) * bell(X - 25, 12),
}
# The second picture has what the words name. Whether they are in `less` or `more` gives the direction.
CASES = {
    "morphology": [
        ("disc", "bulge", "concentrated", "concentration"),
        ("disc", "lopsided", "an asymmetric", "asymmetry"),
        ("disc", "knots", "clumpy", "smoothness"),
        ("flat top", "bulge", "a few pixels", "gini"),
        ("disc", "ring", "off the centre", "m20"),
    ],
    "light-profile": [
        ("disc", "bulge", "bright", "level_1 level_2 brightness_centre brightness_peak"),
        ("disc", "bulge", "fades fast", "slope_1 slope_2"),
        ("disc", "bulge", "steep", "bulge_steepness_1 bulge_steepness_2 bulge_steepness_3"),
        ("disc", "ring", "fades slowly", "slope_3 slope_4"),
        (
            "disc",
            "bright disc",
            "bright",
            "brightness_bulge brightness_outer brightness_edge brightness_body",
        ),
        ("disc", "bright disc", "little noise", "contrast_to_noise"),
    ],
    "colour-profile": [
        ("disc", "red disc", "a red", "redness_1 redness_2 redness_3 redness_4 redness_5 redness_6"),
        ("disc", "red bulge", "grows bluer", "gradient_1 steep_gradient_1"),
        ("disc", "blue outskirts", "grows bluer", "gradient_3 gradient_4 steep_gradient_3 steep_gradient_4"),
        ("disc", "green disc", "strong green", "greenness_1 greenness_2"),
    ],
    "isophotes": [
        ("disc", "tilted", "elongated", "axis_ratio elongation_inner elongation_middle elongation_outer"),
        ("disc", "bulge", "small", "size_1 size_2"),
        ("edge-on", "edge-on with bulge", "round", "roundness_1 roundness_2"),
        ("disc", "bar", "elongated", "roundness_3 roundness_4"),
        ("tilted", "slanting bar", "a twisted", "twist_2 twist_3"),
        ("flat top", "inner ring", "ragged", "filling_1"),
        ("box", "lens", "pointed", "pointedness_6 pointedness_7 diskiness_inner diskiness_middle"),
        ("tilted", "edge-on", "narrow", "thickness_1 thickness_4"),
        ("edge-on", "bow tie", "widens", "flaring_1 flaring_2 flaring_3"),
    ],
    "bars": [
        ("disc", "bar", "strong", "strength m2_core m2_inner m4_inner m4_middle"),
        ("disc", "bar", "a narrow bar", "narrowness"),
        ("disc", "bar", "ends inside", "drop"),
        ("disc", "bar", "a bar or", "straight_m2_inner straight_m2_middle"),
        ("tilted", "slanting bar", "a slanting bar", "oblique_m2_core oblique_m2_inner"),
        ("disc", "arms", "changes with radius", "wander"),
        ("disc", "bar", "changes with radius", "wander_m4"),
    ],
    "rings": [
        ("disc", "inner ring", "a bump", "inner"),
        ("disc", "ring", "a bump", "outer closed"),
        ("disc", "ring", "a dip", "gap"),
        ("disc", "ring", "a flat stretch", "shelf"),
        ("disc", "ring", "a steep drop", "cliff"),
        ("disc", "bulge", "peaked", "cusp_coarse"),
        ("disc", "edge-on", "thin", "cusp_fine cusp_medium"),
    ],
    "arms": [
        ("disc", "arms", "clear spiral", "spirality"),
        ("disc", "arms", "a two-armed", "winding_m2_inner winding_m2_middle"),
        ("disc", "arms", "spiral winding", "winding_fine_middle winding_coarse_middle"),
        ("disc", "lopsided", "lopsided", "lopsidedness_inner lopsidedness_middle"),
        ("arms", "three arms", "strong three-fold", "m3_inner m3_middle"),
        ("three arms", "arms", "symmetric", "paired_medium_middle paired_coarse_middle"),
        ("disc", "odd knots", "irregular", "unpaired_medium_middle"),
        ("knots", "arms", "parallel edges", "coherence_fine_inner coherence_coarse_middle"),
        ("spokes", "ring", "concentric edges", "circular_fine_middle circular_coarse_middle"),
        ("ring", "open arms", "slanting edges", "pitch_fine_inner pitch_coarse_middle"),
    ],
    "clumps": [
        ("disc", "knots", "strong", "contrast_fine_inner contrast_medium_middle contrast_coarse_middle"),
        ("knots", "broad knots", "broad", "medium_to_fine_middle coarse_to_medium_middle"),
        ("disc", "knots", "well-defined", "sharpness_fine_middle sharpness_coarse_middle"),
        ("disc", "knots", "bright spots", "knots_fine_middle knots_medium_middle"),
        ("disc", "holes", "dark spots", "knots_medium_middle"),
    ],
    "ridges": [
        ("disc", "bar", "a bright ridge", "ridges_medium_core ridges_medium_inner"),
        ("disc", "dust lane", "gaps", "lanes_fine_inner lanes_medium_inner"),
        ("disc", "knots", "spots", "blobs_fine_middle blobs_medium_middle"),
        ("spokes", "ring", "concentric lines", "circular_fine_middle circular_medium_middle"),
        ("tilted", "edge-on", "lengthwise lines", "lengthwise_medium_middle lengthwise_coarse_middle"),
        ("disc", "open arms", "spiral lines", "winding_medium_middle winding_coarse_middle"),
    ],
    "dust": [
        ("disc", "dust lane", "patchy", "patchiness_inner"),
        ("disc", "dust lane", "uneven", "broad_patchiness_inner broad_patchiness_middle"),
        ("disc", "green knots", "patchy", "green_patchiness_outer"),
        ("disc", "dust lane", "dark, red", "dark_and_red_inner dark_and_red_middle"),
        ("red knots", "blue knots", "bright, blue", "bright_and_blue_middle"),
        ("disc", "blue knots", "bluer", "red_with_light_middle"),
        ("blue knots", "red knots", "redder", "red_with_light_middle reddening_slope_middle"),
    ],
    "companions": [
        ("disc", "star", "a star", "overlapping"),
        ("disc", "companion", "a star or neighbour", "nearby"),
        ("small", "small with neighbour", "much light", "outside"),
        ("small", "small with neighbour", "a bright star or neighbour", "brightest_outside"),
        ("small", "small with neighbour", "one side", "offset"),
        ("small edge-on", "small", "far from", "width"),
        ("small edge-on", "tail", "bends", "bend"),
    ],
}
COMPARISONS = [
    (f"{family}.{name}", words, without, having)
    for family, cases in CASES.items()
    for without, having, words, names in cases
    for name in names.split()
]


@cache
def by_seed(picture):
    image = 10 + np.atleast_3d(PICTURES[picture]) * np.ones(3)
    return [features(noisy(image, 1, seed)) for seed in range(6)]


def direction(meaning, words):
    """1 if the words are in `more`, and -1 if in `less`, where "few X" and "little X" do not name X."""
    in_more = words in meaning.more
    in_less = words in meaning.less and not meaning.less.startswith(("few ", "little "))
    assert in_less != in_more, f"{words!r} must be in just one of {meaning.less!r} and {meaning.more!r}"
    return 1 if in_more else -1


@pytest.mark.parametrize(("feature", "words", "without", "having"), COMPARISONS)
def test_a_feature_rises_with_what_it_names(feature, words, without, having):
    sign = direction(meaning_of(feature), words)
    before, after = (sign * np.array([row[feature] for row in by_seed(name)]) for name in (without, having))
    assert after.min() - before.max() > 2 * max(np.ptp(before), np.ptp(after))


def test_every_kind_of_quantity_is_compared():
    def kinds(names):
        places = {"core", "inner", "middle", "outer", "fine", "medium", "coarse", *"1234567"}
        return {tuple(word for word in name.split("_") if word not in places) for name in names}

    assert list(CASES) == list(FAMILIES)
    assert kinds(feature for feature, *_ in COMPARISONS) == kinds(NAMES)


def test_every_feature_has_its_own_sentence_a_unit_and_a_range():
    meanings = [meaning_of(name) for name in NAMES]
    assert len({meaning.sentence for meaning in meanings}) == len(NAMES) == 210
    for sentence, unit, low, high, less, more in meanings:
        assert sentence[0].isupper() and sentence.endswith(".") and ". " not in sentence
        assert unit and less and more and less != more and low < high
        for unwanted in ("{", "|", "  ", "stamp", "floor", "raised", "wave"):
            assert unwanted not in f"{sentence} {unit} {less} {more}"


def test_the_manual_is_up_to_date():
    tool = runpy.run_path(str(ROOT / "tools" / "feature-table"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "run tools/run tools/feature-table"


def often_out_of_range(descriptions):
    """A range holds 99% of galaxies, so a sample of about a hundred may have two beyond it."""
    values = np.array([description.features for description in descriptions])
    low, high = np.array([(meaning.low, meaning.high) for meaning in map(meaning_of, NAMES)], np.float32).T
    beyond = ((values < low) | (values > high)).sum(axis=0)
    return {name: count for name, count in zip(NAMES, beyond, strict=True) if count > len(values) / 50}


@pytest.mark.parametrize(("simulate", "linear"), [(simulate_picture, False), (simulate_flux, True)])
def test_simulated_galaxies_are_within_the_ranges(simulate, linear):
    rng = np.random.default_rng(0)
    assert often_out_of_range(described(simulate(kind, rng), linear) for kind in TYPES * 25) == {}


@pytest.mark.parametrize(
    ("folder", "step"),
    [("efigi/images", 30), ("gz2/images", 25), ("ngc/images", 30), ("fits/sdss", 1), ("fits/kids", 1)],
)
def test_real_galaxies_are_within_the_ranges(real_data, folder, step):
    cutouts = [read(source) for source in list(discover([real_data / folder]))[::step]]
    assert (
        often_out_of_range(described(cutout.pixels, cutout.linear, cutout.valid) for cutout in cutouts) == {}
    )
