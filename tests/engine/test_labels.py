import numpy as np
import pytest

from galindex import GalindexError, IngestReport
from tests.engine.support import build, contents, flux, save, save_fits, save_table


def matching(index, where):
    return sorted(one.id for one in index.search(id="g000", k=30, where=where).neighbours)


def test_labels_are_added_and_corrected_without_reading_images(images, labels, folder, tmp_path, reads):
    index = build(images, index=folder)
    vectors = [kept[-1] for kept in contents(folder).values()]
    assert index.search(id="g001").type is None
    reads.clear()

    assert index.ingest(labels=labels) == IngestReport(updated=24)
    fix = save_table(tmp_path / "fix.csv", ("id", "label"), ("g001", "ELLIPTICAL"), ("g002", ""))
    assert index.ingest(labels=fix) == IngestReport(updated=2)

    assert reads == []
    assert index.info()["classes"] == {"edge-on spiral": 5, "elliptical": 7, "irregular": 6, "spiral": 5}
    assert "g001" in matching(index, "label == 'elliptical'")
    assert [kept[-1] for kept in contents(folder).values()] == vectors


def test_a_table_decides_its_own_columns_even_as_empty_and_leaves_the_rest(index, tmp_path):
    table = tmp_path / "more.csv"
    header = ("id", "ra", "dec", "mag", "note")
    index.ingest(labels=save_table(table, header, ("g001", 10, 20, 15.5, "odd"), ("g002", 11, 21, 16.5, "")))
    assert matching(index, "mag < 17 and ra > 0") == ["g001", "g002"]

    index.ingest(labels=save_table(table, header, ("g001", "", "", "", ""), ("g002", 11, 21, 16.5, "")))

    galaxy = index.galaxy("g001")
    assert (galaxy.label, galaxy.ra, galaxy.columns) == ("spiral", None, {"redshift": 0.01})
    assert matching(index, "mag < 17 or ra > 0") == ["g002"]


def test_a_table_position_outranks_the_header_until_it_is_emptied(tmp_path, folder):
    paths = [save_fits(tmp_path / f"f{number}.fits", flux(number)) for number in range(2)]
    table = save_table(tmp_path / "sky.csv", ("id", "ra", "dec"), ("f0", 10, 20))
    index = build(*paths, labels=table, index=folder)
    paths[0].unlink()
    assert index.ingest(save_fits(paths[0], flux(5), ra=151)).replaced == 1
    assert (index.galaxy("f0").ra, index.galaxy("f1").ra) == (10, pytest.approx(150))

    index.ingest(labels=save_table(table, ("id", "ra", "dec"), ("f0", "", ""), ("f1", 30, 40)))
    assert (index.galaxy("f0").ra, index.galaxy("f1").ra) == (pytest.approx(151), 30)


@pytest.mark.parametrize(
    "name", ["g001.png", "images/g001.png", "./images\\g001.png", "g001", "{images}/g001.png"]
)
def test_a_file_column_gives_an_image_its_id(images, folder, tmp_path, name, reads):
    table = save_table(
        tmp_path / "t.csv", ("id", "file", "label"), ("007", name.format(images=images), "ring")
    )
    index = build(images, labels=table, index=folder)
    assert index.galaxy("007").source == str(images / "g001.png")
    assert (index.galaxy("007").label, "g001" in index) == ("ring", False)

    reads.clear()
    assert index.ingest(images) == IngestReport(unchanged=24)
    assert (reads, "007" in index) == ([], True)


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path, folder):
    save(tmp_path / "in" / "a" / "cutout.png", 1)
    save(tmp_path / "in" / "b" / "cutout.png", 2)
    table = save_table(tmp_path / "t.csv", ("id", "path"), ("2", "b/cutout.png"), ("1", "a/cutout.png"))
    index = build(tmp_path / "in", labels=table, index=folder)
    assert [index.galaxy(name).source[-12:] for name in "12"] == ["a/cutout.png", "b/cutout.png"]


def test_a_later_table_renames_a_galaxy_without_moving_it(index, images, tmp_path):
    before = contents(index.folder)
    index.ingest(images, labels=save_table(tmp_path / "t.csv", ("id", "file"), ("NGC 1", "g001.png")))
    after = contents(index.folder)
    assert after.keys() ^ before.keys() == {"g001", "NGC 1"}
    assert after["NGC 1"][1:] == before["g001"][1:]
    assert (index.galaxy("g001").id, index.ingest(images)) == ("NGC 1", IngestReport(unchanged=24))


def test_unmatched_rows_and_images_are_counted_in_one_line(images, folder, tmp_path, cli):
    table = save_table(tmp_path / "t.csv", ["id"], ["g001"], ["g001"], ["g002"], ["absent"])
    run = cli("build", images, "--labels", table, "--index", folder, "--config", "paper")
    assert f"{table}: 2 rows matched, 1 row has no image, 22 images have no row.\n" in run.err


def test_a_join_that_matches_nothing_shows_both_sides(index, images, tmp_path):
    table = save_table(tmp_path / "t.csv", ("id", "label"), ("PGC1", "ring"))
    for sources in (images, None):
        with pytest.raises(GalindexError, match=r"'PGC1'.*'g000'"):
            index.ingest(sources, labels=table)


def test_a_column_of_measurements_is_refused_as_labels(index, folder, tmp_path):
    before = contents(folder)
    rows = [(f"g{number:03d}", number / 7) for number in range(3000)]
    with pytest.raises(GalindexError, match=r"more than 1,000 classes.*`classes`"):
        index.ingest(labels=save_table(tmp_path / "t.csv", ("id", "z"), *rows), label_column="z")
    assert contents(folder) == before


def test_a_config_turns_numbers_into_classes_for_later_tables_too(images, folder, tmp_path):
    config = tmp_path / "types.yaml"
    config.write_text("extends: paper\nclasses: {early: [-6, 0], late: [1, 10]}")
    table = save_table(tmp_path / "t.csv", ("id", "T"), ("g000", -5), ("g001", 3), ("g002", 11))
    index = build(images, labels=table, label_column="T", config=config, index=folder)
    assert [index.galaxy(f"g00{number}").label for number in range(3)] == ["early", "late", None]
    index.ingest(labels=save_table(table, ("id", "T"), ("g002", 10)), label_column="T")
    assert index.galaxy("g002").label == "late"


def test_cutting_fields_at_a_table_joins_by_id(tmp_path, folder):
    first = save_fits(tmp_path / "first.fits", np.hstack([flux(1), flux(2)]))
    second = save_fits(tmp_path / "second.fits", np.hstack([flux(3), flux(4)]), ra=160)
    rows = {"a": 150.024, "twin": 150.024, "b": 149.976, "c": 160.024}

    def options():
        lines = [(name, "first.fits", ra, 2, name) for name, ra in rows.items()]
        table = save_table(tmp_path / "t.csv", ("id", "file", "ra", "dec", "note"), *lines)
        return {"labels": table, "cut": "catalogue", "cutout_size": 32}

    index = build(first, index=folder, **options())
    assert sorted(contents(folder)) == ["a", "b", "twin"]
    assert [entry["item"] for entry in index.info()["skipped"]] == ["c"]
    assert index.ingest(second, **options()) == IngestReport(added=1)

    rows["b"] = 149.978
    assert index.ingest([first, second], **options()) == IngestReport(replaced=1, unchanged=3)
    assert (index.galaxy("b").ra, index.galaxy("b").columns["note"]) == (149.978, "b")


def test_an_empty_cell_beside_images_withdraws_only_its_own_tables_label(index, images, labels, tmp_path):
    partial = save_table(tmp_path / "part.csv", ("id", "label"), ("g000", ""), ("g001", "merger"))
    assert index.ingest(images, labels=partial) == IngestReport(unchanged=24, updated=1)
    assert [index.galaxy(id).label for id in ("g000", "g001")] == ["elliptical", "merger"]
    index.ingest(images, labels=save_table(partial, ("id", "label"), ("g001", "")))
    assert index.galaxy("g001").label is None


def test_the_list_to_label_comes_back_filled_in(images, folder, cli, tmp_path):
    index, table = build(images, index=folder), tmp_path / "next.csv"
    columns = index.info()["columns"]
    cli("label", "--index", folder, "--output", table)
    header, first, *rest = table.read_text().splitlines()
    table.write_text("\n".join([header, first.replace(",,", ",sprial,", 1), *rest]))
    assert "Changed 1 label. Now: 1 sprial (a new class)." in cli("label", table, "--index", folder).err
    assert index.galaxy(first.split(",")[0]).label_source == "the user"
    assert {*index.info()["columns"]} - {*columns} <= {"label", "label_source"}


def test_a_lone_column_of_names_holds_the_ids(index, tmp_path):
    index.ingest(labels=save_table(tmp_path / "names.csv", ("Name", "mag"), ("g003", 15)))
    assert index.galaxy("g003").columns["mag"] == 15
