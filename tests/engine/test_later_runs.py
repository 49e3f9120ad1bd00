"""A later run over part of the sources, or over copies and rewritten files, undoes nothing."""

import shutil

import numpy as np
import pyarrow as pa
import pytest

import galindex
from galindex import GalindexError
from galindex.catalogues.labels import label_key
from tests.engine.support import build, flux, picture, save, save_fits, save_labels, save_table


def field(path, ra=150.0):
    """Galaxies 0.096 degrees apart in RA."""
    pixels = np.random.default_rng(0).normal(0, 1e-3 * flux(0).max(), (96, 288))
    for number in range(3):
        pixels[24:72, 96 * number + 24 : 96 * number + 72] += flux(number)
    path.parent.mkdir(exist_ok=True)
    return save_fits(path, pixels, ra, 0)


def test_a_subfolder_is_labelled_from_the_root_that_was_sorted(tmp_path, folder):
    for number in range(4):
        save(tmp_path / "c" / ("disc", "round")[number % 2] / "night1" / f"g{number}.png", number)
    index = build(tmp_path / "c", labels_from_folders=True, index=folder)
    save(tmp_path / "c/disc/night2/g4.png", 4)
    index.ingest([tmp_path / "c/disc", tmp_path / "c/round/*/*.png"])
    assert index.info()["classes"] == {"disc": 3, "round": 2}


@pytest.mark.parametrize("second", [[10, 11, 12], [0, 1, 12], [0, 1, 10, 11]])
def test_a_new_picture_in_a_stack_never_takes_an_old_ones_id(tmp_path, folder, second):
    np.save(tmp_path / "s.npy", [picture(number) for number in range(3)])
    table = save_table(tmp_path / "t.csv", ("id", "label"), *((f"s_{row}", "old") for row in range(3)))
    index = build(tmp_path / "s.npy", labels=table, index=folder)
    np.save(tmp_path / "s.npy", [picture(number) for number in second])
    for _ in range(2):
        assert not index.ingest(tmp_path / "s.npy").replaced
        assert (len(index), index.info()["classes"]) == (len({0, 1, 2, *second}), {"old": 3})


def test_a_row_that_is_off_the_field_is_not_given_to_a_namesake(tmp_path, folder):
    head = "id", "ra", "dec", "label"
    table = save_table(tmp_path / "t.csv", head, (1, 150, 0, "disc"), (2, 150.096, 0, "disc"))
    index = build(field(tmp_path / "a.fits"), labels=table, cut="catalogue", index=folder)
    save_table(table, head, (1, 10, 10, "wrong"), (2, 150.096, 0, "ring"), (3, 20, 0, "disc"))
    report = index.ingest(field(tmp_path / "b.fits", 20), labels=table)
    assert [skipped.item for skipped in report.skipped] == ["1"]
    assert [(one.label, round(one.ra)) for one in map(index.galaxy, "12")] == [("disc", 150), ("ring", 150)]

    index.remove("3")
    save_table(table, head, (3, 20.002, 0, "disc"))
    assert index.ingest(tmp_path / "b.fits", labels=table).left_out == 1


def test_corrected_astrometry_moves_the_galaxy(tmp_path, folder):
    index = build(
        *(save_fits(tmp_path / f"{number}.fits", flux(number)) for number in range(3)), index=folder
    )
    assert index.ingest(save_fits(tmp_path / "1.fits", flux(1), ra=300)).updated == 1
    assert index.galaxy("1").ra == pytest.approx(300)


def test_a_removed_file_stays_out_under_a_new_id(index, images, tmp_path):
    index.remove("g002")
    assert index.ingest(
        images, labels=save_table(tmp_path / "t.csv", ("id", "file"), ("X", "g002.png"))
    ).left_out
    assert len(index) == 23


def test_a_copy_of_the_original_table_undoes_no_correction(index, images, labels, tmp_path):
    index.ingest(images, labels=save_table(tmp_path / "fix.csv", ("id", "label"), ("g001", "ring")))
    index.ingest(images, labels=shutil.copy(labels, tmp_path / "tonight.csv"))
    assert index.galaxy("g001").label == "ring"


def test_tables_in_memory_undo_no_correction(images, folder):
    original, fix = (pa.table({"id": ["g001"], "label": [label]}) for label in ("disc", "ring"))
    for sources, table in ([images], original), ([], fix), ([images], original):
        index = build(*sources, labels=table, index=folder)
    assert index.galaxy("g001").label == "ring"


def test_a_field_is_cut_again_as_it_was_before(tmp_path, folder):
    index = build(
        *(save_fits(tmp_path / f"{number}.fits", flux(number)) for number in range(3)), index=folder
    )
    added = index.ingest(field(tmp_path / "wide/a.fits").parent, cut="detect", cutout_size=40).added
    assert added >= 3
    assert index.ingest(tmp_path / "wide") == galindex.IngestReport(unchanged=added, skipped=[])


def test_a_table_is_known_after_a_move_and_after_a_replace(index, images, labels, tmp_path):
    build(images, labels=save_labels(tmp_path / "later.csv", range(9)), index=index.folder, replace=True)
    for table in labels, (tmp_path / "later.csv").rename(tmp_path / "moved.csv"):
        with pytest.raises(GalindexError, match="an input"):
            index.export(table)


def test_position_columns_are_remembered(images, folder, tmp_path):
    table = save_table(tmp_path / "t.csv", ("id", "x", "y"), ("g001", 10, 20))
    index = build(images, labels=table, ra_column="x", dec_column="y", index=folder)
    index.ingest(labels=save_table(table, ("id", "x", "y"), ("g002", 30, 40)))
    assert [(one.ra, one.dec) for one in map(index.galaxy, ["g001", "g002"])] == [(10, 20), (30, 40)]


@pytest.mark.parametrize("luminosity", ["I-II", "II", "IV"])
def test_a_luminosity_class_does_not_merge_barred_and_plain(luminosity):
    assert label_key(f"SBc{luminosity}") != label_key(f"Sbc{luminosity}")
    assert label_key(f"FR {luminosity}") == label_key(f"fr {luminosity.lower()}")


def test_a_table_past_the_limit_is_refused_unread(index, labels, monkeypatch):
    for module in "catalogues.limits", "inputs.inputs":
        monkeypatch.setattr(f"galindex.{module}.MAX_BYTES", 10)
    monkeypatch.setattr("galindex.inputs.inputs.fingerprint", None)
    with pytest.raises(GalindexError, match="more than the limit"):
        index.ingest(labels=labels)
