"""Routine commands with default settings drop no galaxy, and undo no removal or correction."""

import shutil

import numpy as np
import pyarrow as pa
import pytest

from galindex import GalindexError, IngestReport
from tests.engine.support import (
    COLOUR,
    build,
    contents,
    nearest,
    picture,
    save,
    save_labels,
    save_many,
    save_table,
)


def refill(folder, first):
    """Three new pictures under three new ids, in files of the same three names."""
    for slot in range(3):
        save(folder / f"cutout_{slot}.png", first + slot)
    rows = [(f"id{first + slot}", f"cutout_{slot}.png", f"class {first}") for slot in range(3)]
    return {"sources": folder, "labels": save_table(folder.parent / "t.csv", ("id", "file", "label"), *rows)}


def rgb(number):
    return picture(number)[..., ::-1]


def stack(path, numbers):
    np.save(path, [rgb(number) for number in numbers])
    return path


def labels_by_picture(index, numbers):
    found = [nearest(index, rgb(number)) for number in numbers]
    assert {distance for _, distance in found} == {0}
    return [index.galaxy(name).label for name, _ in found]


@pytest.mark.parametrize("verb", ["ingest", "build"])
def test_a_refilled_folder_adds_its_new_galaxies_and_keeps_the_old(tmp_path, folder, verb):
    index = build(**refill(tmp_path / "in", 0), index=folder)
    second = refill(tmp_path / "in", 10)
    index.ingest(**second) if verb == "ingest" else build(**second, index=folder)
    assert labels_by_picture(index, [0, 1, 2, 10, 11, 12]) == ["class 0"] * 3 + ["class 10"] * 3
    assert (index.galaxy("id0").source, index.galaxy("id10").source) == (
        None,
        str(tmp_path / "in/cutout_0.png"),
    )


def test_a_refilled_folder_without_its_table_overwrites_nothing(tmp_path, folder):
    index = build(**refill(tmp_path / "in", 0), index=folder, config=COLOUR)
    before = contents(folder)
    with pytest.raises(GalindexError, match="a table named this file 'id0', and its picture has changed"):
        index.ingest(refill(tmp_path / "in", 10)["sources"])
    with pytest.raises(GalindexError, match="3 cannot be read"):
        build(index=folder)  # other descriptors
    assert contents(folder) == before


def test_files_that_swap_names_keep_their_galaxies(tmp_path, folder):
    index = build(**refill(files := tmp_path / "in", 0), index=folder)
    save(files / "cutout_0.png", 1), save(files / "cutout_1.png", 0)
    table = save_table(tmp_path / "t.csv", ("id", "file"), ("id1", "cutout_0.png"), ("id0", "cutout_1.png"))
    assert index.ingest(files, labels=table) == IngestReport(moved=2, unchanged=1, updated=2)
    assert [index.galaxy(name).source[-5] for name in ("id0", "id1", "id2")] == ["1", "0", "2"]


@pytest.mark.parametrize("rival", ["another picture", "unreadable"])
@pytest.mark.parametrize("with_the_rest", [False, True])
def test_the_row_of_a_skipped_image_goes_to_no_other_galaxy(index, images, tmp_path, rival, with_the_rest):
    tonight, before = save_many(tmp_path / "tonight", [30]), index.galaxy("g001")
    path = save(tonight / "g001.png", 100)
    if rival == "unreadable":
        path.write_text("<html>")
    rows = [("g001", "ring", 10, 20), ("g030", "ring", 11, 21)]
    table = save_table(tmp_path / "t.csv", ("id", "label", "ra", "dec"), *rows)
    report = index.ingest([images, tonight] if with_the_rest else tonight, labels=table)
    assert (len(report.skipped), index.galaxy("g001"), index.galaxy("g030").label) == (1, before, "ring")


def test_of_two_files_with_one_id_the_stored_one_gets_its_own_row(tmp_path, folder):
    save(tmp_path / "in/a/cutout.png", 1), save(tmp_path / "in/b/cutout.png", 2)
    table = save_table(tmp_path / "t.csv", ("file", "z"), ("a/cutout.png", 1), ("b/cutout.png", 2))
    for _ in range(2):
        assert build(tmp_path / "in", labels=table, index=folder).galaxy("cutout").columns["z"] == 1


def test_a_removed_galaxy_stays_out_until_its_picture_changes(index, images, labels, tmp_path, reads):
    index.remove("g001")
    assert (index.ingest(images), reads) == (IngestReport(unchanged=23, left_out=1), [])
    assert index.ingest(sorted(images.iterdir())).left_out == 1
    assert "g001" not in build(images, labels=labels, index=index.folder)
    moved = images.rename(tmp_path / "moved")
    assert index.ingest(moved) == IngestReport(moved=23, left_out=1)
    save(moved / "g001.png", 100)
    assert index.ingest(moved) == IngestReport(added=1, unchanged=23)


@pytest.mark.parametrize("asking", [["images/g001.png"], ["images", "--restore"]])
def test_a_removed_galaxy_comes_back_when_asked_for(index, tmp_path, monkeypatch, cli, asking):
    monkeypatch.chdir(tmp_path)
    index.remove("g001")
    assert "`galindex ingest --restore` takes them back" in cli("ingest", "images", "--index", "index").err
    assert cli("ingest", *asking, "--index", "index").out.startswith("1 added")
    assert index.ingest("images") == IngestReport(unchanged=24)


def test_a_galaxy_that_a_table_named_stays_out_without_the_table(tmp_path, folder):
    index = build(**refill(tmp_path / "in", 0), index=folder)
    index.remove("id1")
    assert index.ingest(tmp_path / "in") == IngestReport(unchanged=2, left_out=1)


def test_a_removed_vector_stays_out_until_it_changes(folder):
    table, index = pa.table({"id": ["0", "1", "2"]}), build(vectors=np.eye(3), index=folder)
    index.remove("1")
    assert len(build(vectors=np.eye(3), index=folder)) == 2
    assert index.ingest(vectors=np.eye(3), labels=table) == IngestReport(unchanged=2, left_out=1)
    assert index.ingest(vectors=np.diag([1, 5, 1]), labels=table) == IngestReport(added=1, unchanged=2)


@pytest.mark.parametrize("how", ["by itself", "with the images", "in memory"])
def test_a_correction_outlasts_the_table_that_it_corrects(index, images, labels, tmp_path, how, caplog):
    values = {"id": ["g001"], "label": ["ring"], "redshift": [0.5]}
    fix = (
        pa.table(values)
        if how == "in memory"
        else save_table(tmp_path / "fix.csv", values, ("g001", "ring", 0.5))
    )
    index.ingest(images if how == "with the images" else None, labels=fix)
    save_labels(labels, range(25))  # the table grows, and still says the same of g001
    save(images / "g024.png", 24), save(images / "g001.png", 100)

    index.ingest(images, labels=labels)
    build(images, labels=labels, index=index.folder)
    build(labels=labels, index=index.folder)

    galaxy = index.galaxy("g001")
    assert (galaxy.label, galaxy.columns) == ("ring", {"redshift": 0.5})
    assert galaxy.label_source == ("corrections in memory" if how == "in memory" else str(fix))
    assert index.galaxy("g024").label_source == str(labels)
    assert "Kept 2 corrections" in caplog.text


def test_a_correction_outlasts_a_copy_of_the_table_but_not_its_news_or_a_plain_order(
    index, images, labels, tmp_path
):
    def correct():
        index.ingest(labels=save_table(tmp_path / "fix.csv", ("id", "label"), ("g001", "ring")))

    correct()
    index.ingest(images, labels=shutil.copy(labels, tmp_path / "copy.csv"))
    assert index.galaxy("g001").label == "ring"
    index.ingest(labels=labels)
    assert index.galaxy("g001").label == "spiral"
    correct()
    for label in ("merger", "spiral"):
        index.ingest(images, labels=save_table(labels, ("id", "label"), ("g001", label)))
        assert index.galaxy("g001").label == label


def test_a_table_for_each_night_may_change_a_value_back(index, images, tmp_path):
    for night, value in enumerate([0, 1, 0, 1]):
        index.ingest(images, labels=save_table(tmp_path / f"{night}.csv", ("id", "active"), ("g001", value)))
        assert index.galaxy("g001").columns["active"] == value


def test_a_correction_outlasts_its_folder_until_the_file_moves(tmp_path, folder):
    barred, sorted_ = save_many(tmp_path / "sorted" / "barred", [1, 2]), tmp_path / "sorted"
    index = build(sorted_, index=folder, labels_from_folders=True)
    index.ingest(labels=save_table(tmp_path / "fix.csv", ("id", "label"), ("g001", "ring")))
    save(barred / "g001.png", 1)
    for _ in range(2):
        index.ingest(sorted_, labels_from_folders=True)
        build(sorted_, index=folder, labels_from_folders=True)
    assert [(one.label, one.label_source[-7:]) for one in map(index.galaxy, ("g001", "g002"))] == [
        ("ring", "fix.csv"),
        ("barred", " folder"),
    ]
    barred.rename(sorted_ / "round")
    index.ingest(sorted_)
    assert index.info()["classes"] == {"round": 2}


@pytest.mark.parametrize(
    "later",
    [
        [0, 1, 3, 4, 5],
        [0, 1, 3, 4, 5, 9],
        [9, 0, 1, 2, 3, 4, 5],
        [5, 4, 3, 2, 1, 0],
        [10, 11, 12],
        [0, 1, 2, 3, 4, 5, 9],
    ],
    ids=["dropped", "dropped and appended", "inserted", "reversed", "refilled with fewer", "appended"],
)
@pytest.mark.parametrize("table", ["none", "as it was", "numbered anew"])
def test_in_a_stack_with_no_ids_labels_stay_with_their_pictures(tmp_path, folder, later, table):
    def numbered(numbers):
        return save_table(
            tmp_path / "t.csv", ("id", "label"), *((f"s_{row}", f"c{n}") for row, n in enumerate(numbers))
        )

    index = build(stack(path := tmp_path / "s.npy", range(6)), labels=numbered(range(6)), index=folder)
    stack(path, later)
    new = [number for number in later if number > 5]
    for added in (len(new), 0):
        labels = None if table == "none" else numbered(range(6) if table == "as it was" else later)
        report = index.ingest(path, labels=labels)
        assert (report.added, report.replaced, report.skipped, len(index)) == (added, 0, [], 6 + len(new))
        assert labels_by_picture(index, range(6)) == [f"c{number}" for number in range(6)]
    for number in new:
        assert labels_by_picture(index, [number]) in ([None], [f"c{number}"])


def test_in_a_stack_with_no_ids_a_changed_row_is_added_and_a_removed_one_stays_out(tmp_path, folder):
    index = build(stack(path := tmp_path / "s.npy", range(6)), index=folder)
    index.remove("s_4")
    assert index.ingest(stack(path, [0, 1, 9, 3, 4, 5])) == IngestReport(added=1, unchanged=4, left_out=1)
    assert index.ingest(stack(path, [1, 9, 3, 4, 5])) == IngestReport(unchanged=4, left_out=1)
    assert nearest(index, rgb(9)) == ("s_6", 0)


def test_a_relabelling_is_applied_whole_or_not_at_all(folder):
    def table(prefix, rows):
        return pa.table({"id": [*map(str, rows)], "label": [f"{prefix}{row % 700}" for row in rows]})

    index = build(vectors=np.arange(4200)[:, None], index=folder)
    index.ingest(labels=table("x", range(4200)))
    assert index.ingest(labels=table("y", range(4200))).updated == 4200
    before = contents(folder)
    with pytest.raises(GalindexError, match="more than 1,000 classes"):
        index.ingest(labels=table("z", sorted(range(3500), key=lambda row: row % 700)))
    assert contents(folder) == before
