import pytest

from tests.engine.conftest import cli  # noqa: F401
from tests.hunting.samples import simulated_index


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """An index of simulated galaxies, with `images` beside its folder. Tests must not change it."""
    with simulated_index(tmp_path_factory.mktemp("survey")) as index:
        yield index


@pytest.fixture(scope="session")
def images(survey):
    return survey.folder.parent / "images"
