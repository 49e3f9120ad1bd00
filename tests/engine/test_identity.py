import os
import shutil

import h5py
import numpy as np
import pytest

import galindex
from galindex import GalindexError, IngestReport
from tests.engine.support import build, contents, nearest, picture, save, save_many, save_table


def save_stack(path, numbers, ids=None, labels=None):
    with h5py.File(path.with_suffix(".new"), "w") as stack:
        stack["images"] = np.array([picture(number)[..., ::-1] for number in numbers])
        stack["id"] = ids or [f"s{number}" for number in numbers]
        if labels:
            stack["ans"] = labels
    return path.with_suffix(".new").replace(path)


def test_only_new_and_changed_files_are_read_and_other_vectors_stay(index, images, reads):
    earlier, before = galindex.open(index.folder), contents(index.folder)
    save(images / "new.png", 100)
    save(images / "g003.png", 101)

    assert index.ingest(images) == IngestReport(added=1, replaced=1, unchanged=23)

    assert reads == ["g003.png", "new.png"]
    after = contents(index.folder)
    assert [name for name in before if before[name] != after[name]] == ["g003"]
    assert nearest(earlier, images / "new.png") == ("new", 0)
    assert nearest(earlier, images / "g003.png") == ("g003", 0)


def test_a_replaced_picture_is_gone_and_its_label_stays(index, images, tmp_path):
    old = shutil.copy(images / "g001.png", tmp_path / "old.png")
    index.ingest(save(images / "g001.png", 100))
    assert nearest(index, old)[1] > 0
    assert (len(index), index.galaxy("g001").label) == (24, "spiral")
    assert index.galaxy("g001").columns == {"redshift": 0.01}


def test_the_same_id_and_picture_elsewhere_only_updates_the_path(index, images, tmp_path):
    before, moved = contents(index.folder), images.rename(tmp_path / "moved")
    assert index.ingest(moved) == IngestReport(moved=24)
    assert index.galaxy("g005").source == str(moved / "g005.png")
    assert {name: kept[1:] for name, kept in contents(index.folder).items()} == {
        name: kept[1:] for name, kept in before.items()
    }


def test_a_touched_file_is_read_once(index, images, reads):
    os.utime(images / "g002.png", ns=(1, 1))
    assert index.ingest(images) == index.ingest(images) == IngestReport(unchanged=24)
    assert reads == ["g002.png"]


def test_another_picture_under_a_taken_id_is_refused_until_the_id_is_free(index, images, tmp_path):
    rival = save(tmp_path / "tonight" / "g004.png", 100)
    save(tmp_path / "tonight" / "new.png", 101)

    report = index.ingest(rival.parent)
    [(item, reason)] = report.skipped
    assert (report.added, item) == (1, str(rival))
    assert str(images / "g004.png") in reason
    assert [entry["item"] for entry in index.info()["skipped"]] == [str(rival)]
    assert nearest(index, images / "g004.png") == ("g004", 0)

    index.remove("g004")
    assert index.ingest(rival.parent) == IngestReport(added=1, unchanged=1)
    assert index.info()["skipped"] == []


def test_equal_pictures_under_different_ids_are_all_stored(index, images):
    index.ingest(save(images / "copy.png", 7))
    found = index.search(images / "g007.png", k=2).neighbours
    assert [(one.id, one.distance) for one in found] == [("copy", 0), ("g007", 0)]


def test_a_file_that_turns_bad_keeps_its_entry(index, images):
    before = contents(index.folder)
    (images / "g001.png").write_text("<html>")
    assert len(index.ingest(images).skipped) == 1
    assert contents(index.folder) == before


def test_a_copy_among_the_inputs_does_not_move_the_galaxy_back_and_forth(index, images):
    save(images / "backup" / "g001.png", 1)
    for _ in range(2):
        assert index.ingest(images) == IngestReport(unchanged=25)
        assert index.galaxy("g001").source == str(images / "g001.png")


def test_one_picture_in_two_class_folders_keeps_its_first_label(tmp_path, folder):
    save_many(tmp_path / "sorted" / "barred", [1, 2])
    save_many(tmp_path / "sorted" / "round", [2, 3])
    index = build(tmp_path / "sorted", index=folder, labels_from_folders=True)
    for _ in range(2):
        [(item, reason)] = index.ingest(tmp_path / "sorted", labels_from_folders=True).skipped
        assert item.endswith("round/g002.png")
        assert "'round' here and 'barred'" in reason
        assert index.info()["classes"] == {"barred": 2, "round": 1}


def test_a_file_moved_to_another_class_folder_takes_its_label(tmp_path, folder):
    barred = save_many(tmp_path / "sorted" / "barred", [1, 2])
    other = save_many(tmp_path / "sorted" / "round", [3])
    index = build(tmp_path / "sorted", index=folder, labels_from_folders=True)
    (barred / "g002.png").rename(other / "g002.png")
    index.ingest(tmp_path / "sorted", labels_from_folders=True)
    assert index.info()["classes"] == {"barred": 1, "round": 2}


def test_rows_that_shift_in_a_stack_stay_their_galaxies(tmp_path, folder):
    stack = save_stack(tmp_path / "stack.h5", [1, 2, 3], labels=[1, 2, 3])
    index = build(stack, index=folder)
    index.ingest(labels=save_table(tmp_path / "fix.csv", ("id", "label"), ("s1", "corrected")))

    save_stack(stack, [9, 3, 1, 2], labels=[9, 3, 1, 7])
    assert index.ingest(stack) == IngestReport(added=1, unchanged=3)

    for number, label in {1: "corrected", 2: "7", 3: "3", 9: "9"}.items():
        assert nearest(index, picture(number)[..., ::-1]) == (f"s{number}", 0)
        assert index.galaxy(f"s{number}").label == label


def test_an_id_repeated_in_a_stack_is_stored_once(tmp_path, folder):
    stack = save_stack(tmp_path / "stack.h5", [1, 2, 3], ids=["a", "b", "a"])
    index = build(stack, index=folder)
    report = index.ingest(stack)
    assert (report.unchanged, len(report.skipped)) == (2, 1)
    assert nearest(index, picture(1)[..., ::-1]) == ("a", 0)


def test_an_image_of_another_kind_than_the_model_is_refused(index, tmp_path):
    with pytest.raises(GalindexError, match="one band"):
        index.ingest(save(tmp_path / "grey.png", 100, grey=True))
    assert len(index) == 24


def test_remove_takes_all_or_none(index, images):
    with pytest.raises(GalindexError, match="'nobody'"):
        index.remove(["g001", "nobody"])
    assert "g001" in index
    assert index.remove(["g001", "g005", "g001"]) == 2
    assert {one.id for one in index.search(images / "g001.png", k=30).neighbours} == {
        f"g{number:03d}" for number in range(24) if number not in (1, 5)
    }
    assert index.info(check=True)["classes"]["spiral"] == 4


def test_an_emptied_index_can_be_filled_again(index, images):
    index.remove([*contents(index.folder)])
    assert index.search(images / "g001.png").neighbours == []
    with pytest.raises(GalindexError, match="holds no galaxies"):
        build(index=index.folder)
    assert index.ingest(images) == IngestReport(left_out=24)
    assert index.ingest(images, restore=True) == IngestReport(added=24)


def test_a_folder_whose_name_is_not_utf8_is_skipped(index, images, tmp_path):
    odd = save(tmp_path / os.fsdecode(b"caf\xe9") / "odd.png", 100).parent
    report = index.ingest([images, odd])
    assert (report.unchanged, len(report.skipped)) == (24, 1)
    assert index.info()["sources"] == [f"{tmp_path}/caf\\udce9", str(images)]
    assert len(build(images, odd, index=index.folder)) == 24
