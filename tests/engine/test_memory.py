"""An index remembers how it was made, and later commands need not say it again."""

import json

import numpy as np
import pytest
from astropy.io import fits
from fastapi.testclient import TestClient

import galindex
from galindex import BadImageError, GalindexError, IngestReport
from galindex.simulation import TYPES
from galindex.web.api import create_app
from tests.engine.support import COLOUR, PLAIN, build, flux, nearest, save, save_fits, save_many, save_table


def two_extensions(folder, numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        parts = [
            fits.PrimaryHDU(),
            fits.ImageHDU(flux(number + 50), name="A"),
            fits.ImageHDU(flux(number), name="B"),
        ]
        fits.HDUList(parts).writeto(folder / f"f{number}.fits", overwrite=True)
    return folder


def cube(number):
    return np.stack([flux(number) * (band + 1) + flux(number + band) for band in range(3)])


def upload(index, path):
    web = TestClient(create_app(index), base_url="http://127.0.0.1")
    token = web.post("/api/uploads", content=path.read_bytes()).json()["upload"]
    [found] = web.get("/api/search", params={"upload": token, "k": 1}).json()["neighbours"]
    return found["id"], found["distance"]


def test_the_extension_is_the_default_for_every_later_command(tmp_path, folder, cli):
    files = two_extensions(tmp_path / "in", range(4))
    index = build(files, index=folder, hdu="B")
    copy = two_extensions(tmp_path / "copy", [2]) / "f2.fits"
    assert nearest(index, files / "f2.fits") == nearest(index, copy) == upload(index, copy) == ("f2", 0)
    [printed] = json.loads(cli("search", copy, "--index", folder, "--format", "json").out)
    assert printed["neighbours"][0]["distance"] == 0
    assert index.search(copy, hdu="A").neighbours[0].distance > 0

    assert index.ingest(two_extensions(files, [7])) == IngestReport(added=1, unchanged=4)
    assert nearest(index, flux(7)) == ("f7", 0)
    for options in ({}, {"replace": True}):
        assert nearest(build(files, index=folder, **options), flux(3)) == ("f3", 0)
    assert "--hdu B" in cli("info", "--index", folder).out


def test_a_file_without_the_extension_is_refused_unless_the_default_is_restored(tmp_path, folder):
    index = build(two_extensions(tmp_path / "in", range(4)), index=folder, hdu="B")
    plain = save_fits(tmp_path / "plain.fits", flux(1))
    with pytest.raises(BadImageError, match="no image in extension B"):
        index.search(plain)
    assert index.search(plain, hdu="").neighbours[0].distance == 0


def test_an_option_of_one_ingest_stays_with_its_files_alone(tmp_path, folder):
    index = build(two_extensions(tmp_path / "in", range(4)), index=folder, hdu="B")
    other = two_extensions(tmp_path / "other", [9])
    index.ingest(other, hdu="A")
    assert index.ingest([other, tmp_path / "in"]) == IngestReport(unchanged=5)
    assert nearest(index, other / "f9.fits") == nearest(index, flux(59)) == ("f9", 0)
    assert index.info()["reading"]["hdu"] == "B"


def test_bands_name_the_planes_of_later_cubes_arrays_and_uploads(tmp_path, folder):
    paths = [tmp_path / f"c{number}.fits" for number in range(5)]
    for number, path in enumerate(paths):
        fits.writeto(path, cube(number))
    index = build(*paths[:4], index=folder, bands="g,r,z")
    assert index.ingest(paths[4]).added == 1
    assert nearest(index, paths[4]) == nearest(index, cube(4)) == upload(index, paths[4]) == ("c4", 0)
    assert index.info()["kinds"] == {"flux g,r,z": 5}


def test_later_fields_are_cut_and_later_cutouts_are_not(tmp_path, folder):
    def field(name, *numbers):
        return save_fits(tmp_path / f"{name}.fits", np.pad(np.hstack([*map(flux, numbers)]), 8, "median"))

    index = build(field("first", 1, 2, 3), index=folder, cut="detect", cutout_size=40)
    count = len(index)
    assert count >= 3
    assert len(index.classify(second := field("second", 4, 5, 6))) == index.ingest(second).added >= 3
    assert index.ingest(cutout := save_fits(tmp_path / "one.fits", flux(9))).added == 1
    assert nearest(index, cutout) == ("one", 0)
    assert [one.query for one in index.classify(second, cut="none")] == ["second"]


@pytest.mark.parametrize("given_by", ["options", "config", "ingest"])
def test_the_columns_are_the_default_for_later_tables(images, folder, tmp_path, given_by):
    def table(*rows):
        return save_table(
            tmp_path / "t.csv", ("id", "PGC", "label", "T"), *((0, name, "?", T) for name, T in rows)
        )

    columns = {"id_column": "PGC", "label_column": "T"}
    (config := tmp_path / "c.yaml").write_text(f"{PLAIN.read_text()}id_column: PGC\nlabel_column: T")
    first = {"options": {"labels": table(("g001", 3)), **columns}, "config": {"config": config}, "ingest": {}}
    index = build(images, index=folder, **first[given_by])
    if given_by == "ingest":
        index.ingest(labels=table(("g001", 3)), **columns)

    index.ingest(save(tmp_path / "new.png", 100), labels=table(("new", 5)))
    assert index.galaxy("new").label == "5"
    index.ingest(labels=save_table(tmp_path / "plain.csv", ("id", "label"), ("g002", "ring")))
    assert index.galaxy("g002").label == "ring"


def test_a_table_with_no_label_column_says_that_it_labels_nothing(index, tmp_path, caplog):
    index.ingest(
        save(tmp_path / "new.png", 100), labels=save_table(tmp_path / "t.csv", ("id", "T"), ("new", 3))
    )
    assert "has no column 'label', so it labels none of the new galaxies" in caplog.text


def test_a_corrected_export_is_read_by_its_own_columns(images, folder, tmp_path):
    table = save_table(tmp_path / "t.csv", ("id", "kind"), ("g001", "disc"))
    index = build(images, index=folder, labels=table, label_column="kind")
    index.export(export := tmp_path / "export.csv")
    export.write_text(export.read_text().replace("disc", "ring", 1))
    index.ingest(labels=export)
    assert (index.galaxy("g001").label, index.galaxy("g001").columns["kind"]) == ("ring", "disc")


def test_folders_go_on_labelling_but_a_night_is_no_class(tmp_path, folder):
    save_many(tmp_path / "sorted" / "barred", [1, 2])
    index = build(tmp_path / "sorted", index=folder, labels_from_folders=True)
    for name, number in {"sorted/round": 3, "more/Barred": 4, "tonight": 5}.items():
        index.ingest(
            save_many(tmp_path / name, [number]).parent
            if "/" in name
            else save_many(tmp_path / name, [number])
        )
    assert [index.galaxy(f"g00{number}").label for number in (3, 4, 5)] == ["round", "barred", None]


def test_replacing_keeps_the_config_and_the_seed(images, folder):
    def recipe(**options):
        kept = galindex.build(images, index=folder, workers=1, **options).info()["recipe"]
        return kept["name"], kept["seed"]

    assert recipe(config=COLOUR, seed=7) == recipe(replace=True) == ("colour", 7)
    assert recipe(config="paper") == ("paper", 7)
    assert recipe(replace=True, config=COLOUR, seed=0) == ("colour", 0)


@pytest.mark.parametrize(
    "option", [{"hdu": 0}, {"bands": "g,r"}, {"cut": "detect"}, {"labels_from_folders": True}]
)
def test_a_reading_option_with_nothing_to_read_is_refused(index, labels, option):
    for attempt in (
        lambda: build(index=index.folder, **option),
        lambda: index.ingest(labels=labels, **option),
    ):
        with pytest.raises(GalindexError, match="none are named"):
            attempt()


@pytest.mark.parametrize(
    "names",
    [["a", "b", "c", "d"], [*TYPES[1:], TYPES[0]], ["early", "late", "late", "late"]],
    ids=["renamed", "swapped", "merged"],
)
def test_an_svm_answers_with_the_labels_as_they_are_now(tmp_path, folder, names):
    def table(names, numbers):
        return save_table(
            tmp_path / "t.csv", ("id", "label"), *((f"g{n:03d}", names[n % 4]) for n in numbers)
        )

    (config := tmp_path / "svm.yaml").write_text("classifier: svm")
    images, queries = save_many(tmp_path / "in", range(48)), save_many(tmp_path / "new", range(48, 56))
    index = build(images, index=folder, config=config, labels=table(TYPES, range(48)))
    before = [one.type for one in index.classify(ids=[f"g{n:03d}" for n in range(48)])]
    assert len({*before} - {None}) == 4

    index.ingest(labels=table(names, range(48)))
    after = [one.type for one in index.classify(ids=[f"g{n:03d}" for n in range(48)])]
    assert (
        np.mean([new == names[TYPES.index(old)] for old, new in zip(before, after, strict=True) if old]) > 0.9
    )
    assert index.evaluate(queries=queries, labels=table(names, range(48, 56)), k=3).accuracy > 0.6

    index.remove([f"g{n:03d}" for n in range(0, 48, 4)])
    assert names[0] not in {one.type for one in index.classify(queries)}
