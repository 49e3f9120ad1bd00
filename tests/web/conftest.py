import pytest

from tests.hunting.samples import simulated_index


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """An index of simulated galaxies whose cutouts have since moved. Tests must not change it."""
    folder = tmp_path_factory.mktemp("served")
    with simulated_index(folder) as index:
        (folder / "images").rename(folder / "moved")
        yield index


@pytest.fixture(scope="session")
def images(survey):
    return survey.folder.parent / "moved"
