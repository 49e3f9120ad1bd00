"""An index of each released format opens, whole, and takes new galaxies that are comparable with its own.

The folders in `stored/` hold simulated galaxies. Never make them again: add one for each new format.
"""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import galindex
from galindex.storage.layout import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"
VERSIONS = range(1, FORMAT_VERSION + 1)


@pytest.fixture(params=VERSIONS)
def folder(request, tmp_path):
    with tarfile.open(STORED / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_it_opens_whole(folder):
    with galindex.open(folder / "index") as index:
        info = index.info(check=True)
        galaxy = index.galaxy("sim0001")
        assert (info["count"], info["labelled"]) == (24, 23)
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
