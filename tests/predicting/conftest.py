import pytest

import galindex
from galindex.simulation import write_survey
from tests.engine.conftest import cli  # noqa: F401


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """Simulated galaxies under the default recipe, with `images` beside it. Tests must not change it."""
    folder = tmp_path_factory.mktemp("predicting")
    write_survey(folder, 120, size=96)
    with galindex.build(folder / "images", index=folder / "index", labels=folder / "labels.csv") as index:
        yield index
