"""The trained model: its columns, what it withholds, and its part in a search."""

import csv
import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import skimage.data
from astropy.io import fits
from threadpoolctl import threadpool_limits

import galindex
from galindex import GalindexError
from galindex.catalogues.own_columns import EVENTS, TRAIT_COLUMNS
from galindex.features.describe import describe, describe_many
from galindex.features.families.traits import MEANINGS
from galindex.features.pipeline import Pipeline
from galindex.features.traits.columns import trait_columns
from galindex.features.traits.network import WEIGHTS_FILE, _patches, _products
from galindex.images.loading import read_array
from galindex.simulation import TYPES, simulate_flux, simulate_picture, write_survey
from tests.engine.conftest import cli  # noqa: F401
from tools.training.galaxies import labelled_images, part_of
from tools.truths import radio_source, star

PIPELINE = Pipeline(("traits",))


def traits(pixels):
    return describe(read_array(pixels), PIPELINE).traits


def picture(kind, seed=0):
    return simulate_picture(kind, np.random.default_rng(seed), 96)[..., ::-1]


def radio_picture(rng):
    sky = radio_source(rng.choice(["double", "jets", "bent"]), rng)[0]
    return (255 * np.where(sky > 3, sky, 0) / sky.max()).astype(np.uint8)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = write_survey(tmp_path_factory.mktemp("survey"), 60, size=96)
    cv2.imwrite(str(folder / "images" / "cat.png"), skimage.data.chelsea()[..., ::-1])
    return folder


@pytest.fixture(scope="module")
def index(survey):
    return galindex.build(survey / "images", index=survey / "index")


def test_the_weights_are_small_plain_arrays_and_need_no_torch(survey):
    assert WEIGHTS_FILE.stat().st_size < 5e6
    program = (
        "import sys, galindex; sys.modules['torch'] = None; "
        "print(galindex.describe(sys.argv[1])[0].trait_class)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, survey / "images" / "sim0001.jpg"], capture_output=True
    )
    assert done.stdout.strip() == b"spiral"


def test_patches_wrap_around_the_angles_and_end_at_the_last_ring():
    patches = _patches(np.arange(1, 9, dtype=np.float32).reshape(2, 4, 1), 3, 2, 9)
    assert patches.tolist() == [[0, 0, 0, 4, 1, 2, 8, 5, 6], [0, 0, 0, 2, 3, 4, 6, 7, 8]]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ({"elliptical": 0.4, "lenticular": 0.3}, "elliptical"),
        ({"elliptical": 0.2, "lenticular": 0.45, "inclined": 1}, "lenticular"),
        ({"elliptical": 0.3, "lenticular": 0.3, "inclined": 0.45}, "spiral"),
        ({"irregular": 0.4, "inclined": 0.55}, "edge-on spiral"),
        ({"irregular": 0.6}, "irregular"),
    ],
)
def test_the_class_is_the_likeliest(outputs, expected):
    values = np.array([*(dict.fromkeys(MEANINGS, 0) | {"galaxy": 1} | outputs).values()])
    assert trait_columns(values, "")["trait_class"] == expected


def test_simulated_types_get_their_traits():
    found = {kind: [traits(picture(kind, seed)) for seed in range(12)] for kind in TYPES}

    def median(kind, name):
        return np.median([one[f"trait_{name}"] for one in found[kind]])

    assert median("elliptical", "t_type") < 0 < median("spiral", "t_type") < median("irregular", "t_type")
    for name, kind in {"smooth": "elliptical", "spiral": "spiral", "edge_on": "edge-on spiral"}.items():
        assert [other for other in TYPES[:3] if median(other, name) > 0.5] == [kind]


def test_an_answer_depends_on_neither_the_batch_nor_a_mirror():
    cutouts = [read_array(picture(kind)) for kind in TYPES]
    for cutout, together in zip(cutouts, describe_many(cutouts, PIPELINE), strict=True):
        assert describe(cutout, PIPELINE).features.tolist() == together.features.tolist()
    for kind, alone in zip(TYPES, cutouts, strict=True):
        assert traits(picture(kind)[:, ::-1]) == pytest.approx(describe(alone, PIPELINE).traits, abs=0.03)


@pytest.mark.parametrize(
    ("reason", "make"),
    [
        ("a radio map", radio_picture),
        ("a photograph", lambda rng: np.rot90(skimage.data.coffee()[rng.integers(100) :], rng.integers(4))),
        ("a star", lambda rng: (500 * star(64, 3, rng) + rng.standard_normal((64, 64))).astype(np.float32)),
        ("no object", lambda rng: rng.standard_normal((64, 64)).astype(np.float32)),
    ],
)
def test_what_is_no_galaxy_gets_a_reason_and_no_traits(reason, make):
    rng = np.random.default_rng(5)
    for found in (traits(make(rng)) for _ in range(5)):
        assert reason in found.pop("withheld")
        assert set(found.values()) == {None}


def test_a_radio_header_is_believed(tmp_path):
    flux = simulate_flux("elliptical", np.random.default_rng(0), 96)[..., 1]
    for name, unit in {"optical": "nanomaggy", "radio": "Jy/beam"}.items():
        fits.writeto(tmp_path / f"{name}.fits", flux, fits.Header({"BUNIT": unit}))
    assert [row.withheld for row in galindex.describe(tmp_path)] == [None, "it looks like a radio map"]


def test_an_index_holds_what_describe_gives(index, survey, tmp_path):
    index.export(tmp_path / "all.csv")
    with open(tmp_path / "all.csv", newline="") as stream:
        exported = {row["id"]: row["trait_class"] or None for row in csv.DictReader(stream)}
    for row in galindex.describe(survey / "images"):
        assert index.galaxy(row.id).traits == {name: row[name] for name in TRAIT_COLUMNS}
        assert exported[row.id] == row.trait_class
    assert exported["cat"] is None


def test_traits_rank_and_filter_a_collection(index, cli):  # noqa: F811
    galaxies = [one for one in index.browse(count=99).galaxies if one.trait_class]
    scores = {one.id: one.trait_edge_on * one.trait_dust for one in galaxies}
    found = index.search(trait=["Edge-on", "trait_dust"], k=99).neighbours
    assert {one.id: one.score for one in found} == pytest.approx(scores)
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    printed = cli(
        "search",
        "--index",
        index.folder,
        "--trait",
        "edge_on",
        "--trait",
        "dust",
        "--k",
        3,
        "--format",
        "json",
    )
    assert [one["id"] for one in json.loads(printed.out)[0]["neighbours"]] == [one.id for one in found[:3]]
    passing = index.search(trait="spiral", k=99, where="trait_smooth > 0.5").neighbours
    assert {one.id for one in passing} == {one.id for one in galaxies if one.trait_smooth > 0.5} != set()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trait": "blue"}, ", ".join(EVENTS)),
        ({"trait": "bar", "id": "sim0001"}, "no query"),
        ({"trait": "bar", "explain": True}, "explain"),
    ],
)
def test_a_ranking_refuses_what_it_cannot_obey(index, options, cause):
    with pytest.raises(GalindexError, match=cause):
        index.search(**options)


def test_with_no_labels_results_show_the_trait_class(index, cli):  # noqa: F811
    printed = cli("search", "--index", index.folder, "--id", "sim0001").out
    assert printed.startswith("sim0001: spiral (model-labelled)") and "trait_class" in printed
    assert index.search(id="cat").withheld == "it looks like a photograph"


def test_flux_and_grey_queries_find_their_own_picture(tmp_path):
    galaxies = [(TYPES[seed % 4], seed) for seed in range(40)]
    np.save(tmp_path / "g.npy", [picture(*galaxy) for galaxy in galaxies])
    index = galindex.build(tmp_path / "g.npy", index=tmp_path / "index")
    for other in (
        lambda kind, seed: simulate_flux(kind, np.random.default_rng(seed), 96),
        lambda kind, seed: cv2.cvtColor(np.ascontiguousarray(picture(kind, seed)), cv2.COLOR_RGB2GRAY),
    ):
        found = [index.search(other(*galaxy), k=1).neighbours[0].id for galaxy in galaxies]
        assert np.mean([name == f"g_{seed}" for seed, name in enumerate(found)]) >= 0.75


def test_an_index_of_radio_maps_is_searched_without_the_model(tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "maps.npy", [radio_picture(rng) for _ in range(30)])
    index = galindex.build(tmp_path / "maps.npy", index=tmp_path / "index")
    assert {name.partition(".")[0] for name in index.info()["selected"]} & {"traits", "arms"} == {"arms"}
    with pytest.raises(GalindexError, match="stretch differs"):
        index.search(simulate_flux("spiral", rng))


def test_unseen_real_galaxies_are_typed_as_the_experts_did(real_data):
    images = [
        one for one in labelled_images(real_data) if one.survey == "efigi" and part_of(one.galaxy) == "test"
    ]
    images = [one for one in images if float(one.efigi["T"]) <= 10][::2]
    pairs = zip(galindex.describe([one.path for one in images]), images, strict=True)
    errors = [row.trait_t_type - float(one.efigi["T"]) for row, one in pairs if not row.withheld]
    assert len(errors) > 0.98 * len(images)
    assert np.sqrt(np.mean(np.square(errors))) < 1.2


def test_the_compiled_product_is_the_matrix_product():
    left, right = (np.random.default_rng(rows).normal(size=(rows, 48)).astype(np.float32) for rows in (8, 14))
    assert np.allclose(_products(left, right), left @ right.T, atol=1e-4)


def test_no_digit_depends_on_the_number_of_threads():
    found = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            found.append(describe(read_array(picture("spiral")), PIPELINE).features.tobytes())
    assert found[0] == found[1]


def test_a_hard_stretch_makes_no_star_of_a_round_spiral():
    field = skimage.data.hubble_deep_field()
    [spiral] = galindex.describe([field[401 - 40 : 401 + 40, 123 - 40 : 123 + 40]])
    assert (spiral.trait_class, "star" in spiral.cutout_flags) == ("spiral", False)
