"""An index of each released format opens, whole, and takes new galaxies that are comparable with its own.

The folders in `stored/` hold simulated galaxies. Never make them again: add one for each new format.
"""

import json
import shutil
import signal
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest

import galindex
from galindex.store.format_1 import completed_manifest
from galindex.store.layout import FORMAT_VERSION, Record
from galindex.store.reader import Reader
from galindex.store.writer import writing
from tests.engine import moments
from tests.engine.support import PATIENCE, contents, nearest, python, save_table

STORED = Path(__file__).parent / "stored"


def unpacked(name, folder):
    with tarfile.open(STORED / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=["format-1", "format-1 migrated", "format-2"])
def folder(request, tmp_path):
    name, _, is_migrated = request.param.partition(" ")
    unpacked(name, tmp_path)
    if is_migrated:
        migrate(tmp_path / "index")
    return tmp_path


def migrate(folder):
    with writing(folder):
        pass


def test_it_opens_whole(folder, request):
    with galindex.open(folder / "index") as index:
        info = index.info(check=True)
        galaxy = index.galaxy("sim0001")
        assert (info["count"], info["labelled"]) == (
            (32, 32) if "format-2" in request.node.name else (24, 23)
        )
        assert "sim0002" not in index
        assert (galaxy.label, galaxy.preview[:2]) == ("spiral", b"\xff\xd8")
        assert galaxy.ra is not None and "redshift" in galaxy.columns
        assert [entry["item"] for entry in info["skipped"]] == ["/data/images/empty.jpg"]
        assert {n.label for n in index.search(id="sim0001", where="label == 'elliptical'").neighbours} == {
            "elliptical"
        }


def test_it_answers_as_when_it_was_stored(folder):
    with galindex.open(folder / "index") as index, np.load(folder / "vectors.npz") as stored:
        ids, vectors = stored["ids"], stored["vectors"].astype(float)
        distances = np.linalg.norm(vectors - vectors[0], axis=1)
        found = index.search(id=ids[0], k=5).neighbours
        assert [neighbour.id for neighbour in found] == ids[np.argsort(distances)[1:6]].tolist()
        assert [neighbour.distance for neighbour in found] == pytest.approx(np.sort(distances)[1:6])


def test_todays_descriptors_match_the_stored_ones(folder):
    """This pins every default family, on a JPEG and on linear flux."""
    with galindex.open(folder / "index") as index:
        for file in sorted((folder / "samples").iterdir()):
            [nearest] = index.search(file, k=1).neighbours
            assert nearest.id == file.stem
            assert (
                nearest.distance < 0.005
            )  # neighbours are about 1 apart; processors differ in the last digits


def test_it_takes_new_galaxies_and_refits(folder):
    shutil.copy(folder / "samples" / "sim0001.jpg", folder / "again.jpg")
    with galindex.open(folder / "index") as index:
        assert index.ingest(folder / "again.jpg").added == 1
    with galindex.build(index=folder / "index") as index:
        assert index.search(id="again", k=1).neighbours[0].id == "sim0001"


def test_format_2_keeps_its_hunt_its_labels_and_what_was_removed(tmp_path):
    index = galindex.open(unpacked("format-2", tmp_path) / "index")
    hunt, verdicts = index.hunt("arms"), json.loads((tmp_path / "verdicts.json").read_text())
    assert (hunt.verdicts(), hunt.progress().traits, len(hunt.progress().images)) == (verdicts, ["spiral"], 1)
    assert (hunt.remaining().drawn, len(hunt.next(99))) == (1, 32 - len(verdicts))
    labelled = [index.galaxy(id) for id in ("sim0003", "sim0004")]
    assert [(one.label, one.label_source) for one in labelled] == [
        ("merger", "the user"),
        ("lenticular", "/data/fix.csv"),
    ]
    index.label(withdraw=["sim0003"])
    assert index.galaxy("sim0003").label == "irregular"
    with Reader(index.folder).snapshot() as snapshot:
        assert [record.id for record in snapshot.removals()] == ["sim0002"]


def test_todays_traits_and_measurements_match_the_stored_ones(tmp_path):
    index = galindex.open(unpacked("format-2", tmp_path) / "index")
    rows = galindex.describe(tmp_path / "samples")
    assert len(rows) == 5
    for row in rows:
        stored = (galaxy := index.galaxy(row.id)).traits | galaxy.quality.to_row()
        for name, value in stored.items():
            close = pytest.approx(value, rel=0.01, abs=0.011) if isinstance(value, float) else value
            assert row[name] == close, name


@pytest.mark.parametrize("is_migrated", [False, True])
def test_format_1_remembers_how_its_files_were_read_and_answers_with_todays_labels(tmp_path, is_migrated):
    """It was built with `--hdu B --bands g,r,z` and an SVM, and its classes were then renamed."""
    folder = unpacked("format-1-cubes", tmp_path)
    if is_migrated:
        migrate(folder / "index")
    with galindex.open(folder / "index") as index:
        name, distance = nearest(index, folder / "samples" / "c1.fits")
        assert (name, distance < 0.005, index.search(id="c1", k=3).type) == ("c1", True, "disc")
        assert index.info()["format"] == (FORMAT_VERSION if is_migrated else 1)
        assert index.ingest(folder / "samples") == galindex.IngestReport(added=1, moved=1)
        assert index.galaxy("c1").columns == {"cutout_radius_catalogue": 101}
        assert index.browse(where="cutout_radius > 99").total == 0
        assert index.info(check=True)["format"] == FORMAT_VERSION


def test_format_1_shows_which_folders_were_sorted_by_class():
    records = [Record(name, "disc", path=f"/{name}.png") for name in ("c/disc/night/a", "c/Disc/b", "d/e/f")]
    manifest = completed_manifest({"recipe": {}, "families": [], "kinds": {}}, records)
    assert manifest["choices"]["folders"] == ["/c"]


READ_ONLY_USER = """
import os, sys, galindex, numpy as np
def answers(folder):
    index = galindex.open(f"{folder}/index")
    found = index.search(f"{folder}/samples/sim0001.jpg", where="redshift > 0")
    return found, index.nearest(np.zeros((30, width)))[0].tolist(), index.info(check=True)["format"]
width = np.load(f"{sys.argv[1]}/vectors.npz")["vectors"].shape[1]
expected = answers(sys.argv[1])  # this also imports everything, from wherever Python is installed
if os.getuid() == 0:
    os.setgid(65534), os.setuid(65534)
print(answers(sys.argv[2]) == expected, expected[-1])
"""


def test_format_1_is_searched_in_a_read_only_folder(tmp_path):
    with tempfile.TemporaryDirectory() as public:
        for path in (unpacked("format-1", Path(public)), *Path(public).rglob("*")):
            path.chmod(0o555)
        program = python("-c", READ_ONLY_USER, unpacked("format-1", tmp_path), public)
        assert program.communicate(timeout=PATIENCE) == ("True 1\n", "")


def test_a_migration_killed_at_any_moment_leaves_one_format_or_the_other(tmp_path):
    def state(folder):
        facts = galindex.open(folder).info(check=True)
        return facts["format"], facts["reading"], contents(folder)

    start, log = unpacked("format-1-cubes", tmp_path) / "index", tmp_path / "log"
    command = ["ingest", "--labels", save_table(tmp_path / "ids.csv", ["id"], ["c1"]), "--index"]
    moments.run([*command, whole := shutil.copytree(start, tmp_path / "whole")], log)
    before, after, formats = state(start), state(whole), set()
    for moment in np.linspace(1, int(log.read_text().split()[-1]), 30, dtype=int).tolist():
        folder = shutil.copytree(start, tmp_path / str(moment))
        assert moments.run([*command, folder], log, moment, signal.SIGKILL) == -signal.SIGKILL
        found = state(folder)
        assert found in (before, after), moment
        formats.add(found[0])
        migrate(folder)
        assert state(folder) == after, moment
    assert formats == {1, FORMAT_VERSION}
