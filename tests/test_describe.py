"""`describe`, and the `cutout_*` columns of an index, through files as users have them."""

import csv
import io
import json
import math

import numpy as np
import pyarrow.parquet
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from PIL import Image

import galindex
from galindex import GalindexError
from galindex.catalogues.own_columns import CUTOUT_COLUMNS, TRAIT_COLUMNS
from galindex.indexing import batching
from galindex.simulation import write_survey
from tests.engine.conftest import cli  # noqa: F401
from tests.engine.support import save_table
from tests.features.shapes import noisy
from tests.features.test_measuring import galaxy, magnitude, star
from tests.test_formats import unpacked

SCALE = 0.25  # arcseconds


def wcs_of(turn=0.0, flip=-1, axes=("RA---TAN", "DEC--TAN")):
    wcs, cos, sin = WCS(naxis=2), math.cos(math.radians(turn)), math.sin(math.radians(turn))
    wcs.wcs.ctype, wcs.wcs.crval, wcs.wcs.crpix = axes, (359.999, 62), (30, 40)
    wcs.wcs.cd = np.array([[flip * cos, sin], [-flip * sin, cos]]) * SCALE / 3600
    return wcs


def save(path, data, wcs=None, **cards):
    header = wcs.to_header() if wcs else fits.Header()
    header.update(cards)
    fits.writeto(path, np.asarray(data, np.float32), header, overwrite=True)
    return path


def pair(path):
    """A large galaxy in the middle of 160 px, and a small one at (120, 50)."""
    flux = noisy(galaxy(160, 10, 1, 0.8) + galaxy(160, 4.5, 1, 0.5, 1.0, (120, 50)), 0.01)
    return save(path, flux, wcs_of(), MAGZERO=25)


def listed(path, name, x, y):
    return save_table(
        path, ["id", "ra", "dec", "z"], [name, *map(float, wcs_of().all_pix2world(x, y, 0)), 0.1]
    )


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return write_survey(tmp_path_factory.mktemp("survey"), 40, size=64)


@pytest.mark.parametrize(
    "wcs", [wcs_of(), wcs_of(35), wcs_of(200, flip=1), wcs_of(10, axes=("GLON-TAN", "GLAT-TAN"))]
)
@pytest.mark.parametrize("is_field", [False, True])
def test_positions_angles_and_sizes_on_the_sky(tmp_path, wcs, is_field):
    x, y, angle = 63.4, 57.7, 0.6
    file = save(tmp_path / "a.fits", noisy(galaxy(120, 7, 1, 0.4, angle, (x, y)), 0.01), wcs, MAGZERO=25)
    centre, end, given = (
        wcs.pixel_to_world(x + far * math.cos(angle), y + far * math.sin(angle)).icrs for far in (0, 5, -2)
    )
    table = save_table(tmp_path / "t.csv", ["id", "ra", "dec"], ["a", given.ra.deg, given.dec.deg])
    [row] = galindex.describe(
        file, labels=table, **({"cut": "catalogue", "cutout_size": 90} if is_field else {})
    )
    assert (row.cutout_x, row.cutout_y) == pytest.approx((x, y), abs=0.1)
    assert SkyCoord(row.cutout_ra, row.cutout_dec, unit="deg").separation(centre).arcsec < 0.1 * SCALE
    assert row.cutout_position_angle == pytest.approx(centre.position_angle(end).deg % 180, abs=1)
    assert (row.cutout_radius_arcsec, row.cutout_offset_arcsec) == pytest.approx(
        (7 * SCALE, 2 * SCALE), rel=0.04
    )
    assert row.cutout_mag == pytest.approx(25 + magnitude(7, 0.4), abs=0.03)
    assert (row.ra, row.dec) == pytest.approx((given.ra.deg, given.dec.deg))


@pytest.mark.parametrize(
    ("unit", "cards", "zero_point"),
    [
        (1, {}, None),
        (1, {"MAGZP": -999}, None),
        (1, {"MAGZP": 0}, None),
        (1, {"BUNIT": "JY/PIXEL"}, 8.9),
        (1, {"MAGZPT": 20, "EXPTIME": 100}, 25),
        (1, {"PHOTFLAM": 1e-19, "PHOTPLAM": 1e4, "EXPTIME": 100, "BUNIT": "ELECTRONS"}, 30.092),
        (1, {"PHOTFLAM": 1e-19, "PHOTPLAM": 1e4, "EXPTIME": 100, "BUNIT": "ELECTRONS/S"}, 25.092),
        (1, {"BUNIT": "nanomaggy"}, 22.5),
        (1e-19, {"ZP": -20}, -20),
        (1, {"BUNIT": "MJy/sr"}, 8.9 - 2.5 * math.log10(1e6 * math.radians(SCALE / 3600) ** 2)),
    ],
)
def test_a_magnitude_needs_a_zero_point(tmp_path, unit, cards, zero_point):
    [row] = galindex.describe(save(tmp_path / "a.fits", unit * noisy(galaxy(90, 6), 0.01), wcs_of(), **cards))
    expected = None if zero_point is None else zero_point + magnitude(6) - 2.5 * math.log10(unit)
    assert row.cutout_mag == pytest.approx(expected, abs=0.03)


def test_each_band_has_its_magnitude(tmp_path, cli):  # noqa: F811
    for band, flux, zero_point in (("g", 1, 22), ("r", 20, 24), ("z", 3, 22.5)):
        save(
            tmp_path / f"b_{band}.fits", 5 + flux * noisy(galaxy(90, 6), 0.01, ord(band)), MAGZERO=zero_point
        )
    [row] = galindex.describe(tmp_path, bands="g,r,z")
    expected = magnitude(6) + np.array([22, 24, 22.5]) - 2.5 * np.log10([1, 20, 3])
    assert [row.cutout_mag_g, row.cutout_mag_r, row.cutout_mag_z] == pytest.approx(expected, abs=0.03)


def test_a_later_band_joins_the_header(tmp_path, monkeypatch, cli):  # noqa: F811
    monkeypatch.setattr(batching, "BATCH_ROWS", 1)
    save(tmp_path / "a.fits", noisy(galaxy(60, 5), 0.01))
    save(tmp_path / "b.fits", [noisy(galaxy(60, 5), 0.01, seed) for seed in range(2)], BANDS="gr", MAGZERO=20)
    first, second = csv.DictReader(io.StringIO(cli("describe", tmp_path, "--format", "csv").out))
    assert (first["cutout_mag_r"], float(second["cutout_mag_r"])) == (
        "",
        pytest.approx(20 + magnitude(5), abs=0.03),
    )


def test_a_given_pixel_scale_is_obeyed_and_a_remembered_one_yields_to_a_wcs(tmp_path, survey):
    [row] = galindex.describe(file := pair(tmp_path / "a.fits"), pixel_scale=2)
    assert row.cutout_radius_arcsec == pytest.approx(2 * row.cutout_radius, abs=0.02)
    index = galindex.build(
        save(tmp_path / "b.fits", noisy(galaxy(60, 5), 0.01)), index=tmp_path / "i", pixel_scale=3
    )
    index.ingest([file, save(tmp_path / "c.fits", noisy(galaxy(60, 6), 0.01))])
    assert [index.galaxy(name).quality.measured["radius_arcsec"] for name in "abc"] == pytest.approx(
        [10 * SCALE, 15, 18], rel=0.04
    )
    assert index.ingest(tmp_path / "b.fits").unchanged == 1
    assert index.ingest(tmp_path / "b.fits", pixel_scale=1).replaced == 1
    assert index.galaxy("b").quality.measured["radius_arcsec"] == pytest.approx(5, rel=0.04)
    with pytest.raises(GalindexError, match="arcseconds for each pixel"):
        galindex.describe(file, pixel_scale=-1)


def test_an_index_measures_at_the_tables_position_and_follows_a_correction(tmp_path):
    file, table = pair(tmp_path / "a.fits"), tmp_path / "t.csv"
    index = galindex.build(file, index=tmp_path / "i", labels=listed(table, "a", 121, 50))
    assert index.galaxy("a").quality.radius == pytest.approx(4.5, rel=0.06)
    assert index.ingest(file).unchanged == index.ingest(file, labels=table).unchanged == 1
    assert index.search(file).quality == index.galaxy("a").quality
    assert index.ingest(labels=listed(tmp_path / "fix.csv", "a", 80, 80)) == galindex.IngestReport(updated=1)
    assert index.galaxy("a").quality.radius == pytest.approx(10, rel=0.06)
    index.ingest(file, labels=table)  # the old table does not undo the correction
    assert (index.galaxy("a").quality.radius, index.galaxy("a").columns) == (
        pytest.approx(10, rel=0.06),
        {"z": 0.1},
    )


@pytest.mark.parametrize("suffix", [".fits", ".ecsv", ".vot", ".parquet"])
def test_tables_carry_units_and_words(tmp_path, suffix):
    output = tmp_path / f"out{suffix}"
    [row] = galindex.describe(
        pair(tmp_path / "a.fits"), labels=listed(tmp_path / "t.csv", "a", 80, 80), output=output
    )
    if suffix == ".parquet":
        table = pyarrow.parquet.read_table(output)
        about, values = table.schema.field("cutout_radius_arcsec").metadata, table.to_pylist()[0]
        unit, words = about[b"unit"].decode(), about[b"description"]
    else:
        table = Table.read(output)
        unit, values = str(table["cutout_radius_arcsec"].unit), table[0]
        words = output.read_bytes()
    assert (unit, values["cutout_radius"], values["z"]) == ("arcsec", row.cutout_radius, 0.1)
    assert b"half-light radius, on the sky" in words


def test_every_format_has_one_row_for_each_galaxy(survey, cli, monkeypatch):  # noqa: F811
    monkeypatch.setattr(batching, "BATCH_ROWS", 16)
    command = ["describe", survey / "images", "--labels", survey / "labels.csv"]
    rows = json.loads(cli(*command, "--format", "json").out)
    assert [*rows[0]] == ["id", "ra", "dec", "label", "redshift", "source", *CUTOUT_COLUMNS, *TRAIT_COLUMNS]
    assert [row["id"] for row in rows] == [f"sim{number:04d}" for number in range(40)]
    assert (rows[1]["label"], rows[1]["cutout_proxy"], rows[1]["cutout_mag"]) == ("spiral", True, None)
    printed = csv.DictReader(io.StringIO(cli(*command, "--format", "csv").out))
    assert [float(row["cutout_radius"]) for row in printed] == [row["cutout_radius"] for row in rows]
    assert cli(*command).out.count("sim00") == 40


def test_rows_come_before_the_rest_is_read_and_are_measured_once(tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_ROWS", 2)
    files = sorted((write_survey(tmp_path, 6, size=48) / "images").iterdir())
    rows = galindex.describe(tmp_path / "images", workers=1)
    first = next(iter(rows))
    for file in (files[0], files[-1]):
        file.write_bytes(b"")
    assert [row.id for row in rows] == [file.stem for file in files[:-1]]
    assert (len(rows), rows[0], rows[-1].id, len(rows[1:3]), len(rows.to_table())) == (
        5,
        first,
        "sim0004",
        2,
        5,
    )
    assert [item for item, _ in rows.skipped] == [str(files[-1])]


def test_bad_input_is_refused_and_no_input_is_replaced(tmp_path):
    file, table = pair(tmp_path / "a.fits"), listed(tmp_path / "t.csv", "a", 80, 80)
    for output in (file, table):
        with pytest.raises(GalindexError, match="is an input"):
            galindex.describe(file, labels=table, output=output)
    galindex.build(file, index=tmp_path / "i")
    with pytest.raises(GalindexError, match="inside the index"):
        galindex.describe(file, output=tmp_path / "i" / "vectors" / "x.csv")
    (tmp_path / "bad.png").write_bytes(b"no picture")
    with pytest.raises(GalindexError, match=r"no usable image.*bad\.png"):
        galindex.describe(tmp_path / "bad.png", output=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_sheets_show_each_galaxy_and_keep_ids_as_text(tmp_path):
    files = [pair(tmp_path / name) for name in ("<b>a.fits", "b.fits")]
    for name in ("check.html", "check.png", "check.png"):
        assert len(galindex.describe(files, output=tmp_path / name)) == 2
    page = (tmp_path / "check.html").read_text()
    assert (page.count("<img"), "<b>" in page, "&lt;b&gt;a" in page) == (2, False, True)
    pixels = np.asarray(Image.open(tmp_path / "check.png"), int)
    assert np.count_nonzero(pixels[..., 0] - pixels[..., 2] > 60) > 200  # the small neighbours are masked


def test_an_index_filters_exports_and_explains_every_measurement(tmp_path, survey):
    index = galindex.build(survey / "images", index=tmp_path / "i", labels=survey / "labels.csv")
    index.remove("sim0003")
    index.export(tmp_path / "all.ecsv")
    table = Table.read(tmp_path / "all.ecsv")
    assert {*CUTOUT_COLUMNS, "ra", "dec"} <= {*table.colnames}
    assert "Unit: " in table["bars.strength"].description
    for name in ("cutout_axis_ratio", "bars.strength", "light-profile.level_1"):
        middle = float(np.sort(table[name])[19:21].mean())
        passing = {galaxy.id for galaxy in index.browse(where=f"{name} > {middle}").galaxies}
        assert passing == {*table["id"][table[name] > middle]}
    assert index.browse(where="redshift-bars.strength > -99 and cutout_mag is None").total == 39
    blended = sum("blended" in flags for flags in table["cutout_flags"].filled(""))
    assert [index.browse(where=f"'blended' {word} cutout_flags").total for word in ("in", "not in")] == [
        blended,
        39 - blended,
    ]
    assert index.browse(where="cutout_flags != 'star'").total == 39
    assert (
        index.browse(where="cutout_flags == ''").total
        == index.browse(where="cutout_flags is None").total
        > 30
    )
    [neighbour] = index.search(id="sim0002", k=1, explain=True).neighbours
    assert neighbour.alike and all(str(one).startswith("both have ") for one in neighbour.alike)
    assert neighbour.unlike
    assert all(str(one).startswith(("the query has ", "the neighbour has ")) for one in neighbour.unlike)


def test_every_table_keeps_the_position(tmp_path, survey):
    index = galindex.build(survey / "images", index=tmp_path / "i", labels=survey / "labels.csv")
    known = index.galaxy("sim0000")
    [typed] = index.classify(survey / "images" / "sim0000.jpg", labels=survey / "labels.csv")
    for row in (typed.to_rows()[0], index.map().to_rows()[0]):
        assert (row["ra"], row["dec"]) == (known.ra, known.dec)
    assert index.search(id="sim0000").to_rows()[0]["query_ra"] == known.ra


def test_noise_and_stars_get_no_type_unless_the_index_has_such_a_class(tmp_path):
    def sources(kind, seed):
        light = (
            star((64, 64), 3) * 50 if kind == "point" else galaxy(64, 7, 1, 0.3 if kind == "thin" else 0.9)
        )
        return save(tmp_path / kind / f"{kind}{seed}.fits", noisy(light, 0.05, seed))

    for kind in ("thin", "round", "point"):
        (tmp_path / kind).mkdir()
    files = {kind: [sources(kind, seed) for seed in range(5)] for kind in ("thin", "round", "point")}
    rows = [[file.stem, kind] for kind in files for file in files[kind]]
    table, queries = (
        save_table(tmp_path / "t.csv", ["id", "label"], *rows),
        [files["point"].pop(), save(tmp_path / "n.fits", noisy(np.zeros((64, 64)), 1))],
    )
    index = galindex.build(files["thin"] + files["round"], index=tmp_path / "i", labels=table)
    found = {one.query: (one.type, one.withheld) for one in index.classify(queries, k=3)}
    assert found == {
        "point4": (None, "it looks like a star"),
        "n": (None, "there is no object in it, or none at its position"),
    }
    index = galindex.build(
        [*files["thin"], *files["round"], *files["point"]], index=tmp_path / "j", labels=table
    )
    assert index.search(queries[0], k=3).type == "point"


def test_an_older_index_gains_traits_when_its_images_are_at_hand(tmp_path, caplog):
    images = write_survey(tmp_path, 6, size=64, prefix="new") / "images"
    index = galindex.open(folder := unpacked("format-1", tmp_path) / "index")
    index.ingest(images)
    index.export(tmp_path / "before.csv")
    galindex.build(index=folder, config="default")
    index.export(tmp_path / "after.csv")
    assert "no traits yet: they need its images, and 24 cannot be read" in caplog.text
    assert (tmp_path / "before.csv").read_text() == (tmp_path / "after.csv").read_text()
    assert (index.info(check=True)["steps"], index.galaxy("new0001").trait_class) == (1, None)
    for work in (lambda: index.search(trait="bar"), lambda: index.browse(where="trait_bar > 0")):
        with pytest.raises(GalindexError, match=r"release 0\.1"):
            work()
    with pytest.raises(GalindexError, match="Nothing was changed"):
        galindex.build(index=folder, remeasure=True)

    index.remove([galaxy.id for galaxy in index.browse().galaxies if not galaxy.id.startswith("new")])
    galindex.build(index=folder)
    facts = index.info(check=True)
    assert (facts["steps"], facts["families"][-1], index.galaxy("new0001").trait_class) == (
        2,
        "traits",
        "spiral",
    )
    assert index.search(images / "new0001.jpg", k=1).neighbours[0].distance < 1e-4


def test_remeasuring_goes_to_the_indexs_positions_and_takes_a_scale(tmp_path, monkeypatch):
    monkeypatch.setattr("galindex.indexing.build.STEPS_VERSION", 1)
    index = galindex.build(
        file := pair(tmp_path / "a.fits"),
        index=tmp_path / "i",
        labels=listed(tmp_path / "t.csv", "a", 120, 50),
    )
    with pytest.raises(GalindexError, match=r"release 0\.1"):
        index.ingest(file, pixel_scale=2)
    with pytest.raises(GalindexError, match=r"release 0\.1"):
        index.browse(where="cutout_gini > 0")
    monkeypatch.undo()
    galindex.build(index=tmp_path / "i", pixel_scale=2)
    assert index.galaxy("a").quality.measured["radius_arcsec"] == pytest.approx(9, rel=0.06)
    assert index.ingest(file).unchanged == index.info(check=True)["count"] == 1


def test_oblong_pixels_give_the_shape_on_the_sky(tmp_path):
    wcs = wcs_of()
    wcs.wcs.cd = wcs.wcs.cd * [1, 2]
    flux = galaxy(200, 16, 1, 0.5, math.radians(90 + 35)).reshape(100, 2, 200).mean(axis=1)
    [row] = galindex.describe(save(tmp_path / "a.fits", noisy(flux, 0.01), wcs))
    assert (row.cutout_position_angle, row.cutout_radius_arcsec, row.cutout_axis_ratio) == pytest.approx(
        (35, 4, 0.5), rel=0.04
    )


def test_the_cluster_galaxies_that_their_neighbours_once_hid(real_data):
    file = real_data / "fits" / "hst" / "abell_2744_cd_galaxy_f105w.fits.gz"
    rows = {row.id.rpartition("w_")[2]: row for row in galindex.describe(file, cut="detect", cutout_size=200)}
    others = [row for name, row in rows.items() if name != "x194_y202" and "cut" not in row.cutout_flags]
    assert max(row.cutout_radius for row in others) < 15
    assert ("star" in rows["x300_y195"].cutout_flags, rows["x194_y202"].cutout_radius > 18) == (True, True)
    ra, dec = rows["x194_y202"].ra, rows["x194_y202"].dec - 31 * 0.06 / 3600
    [beside] = galindex.describe(file, cut="catalogue", labels=Table({"id": ["a"], "ra": [ra], "dec": [dec]}))
    assert (beside.cutout_flags, beside.cutout_radius) == ("empty", None)
