import os
from pathlib import Path

import pytest
from hypothesis import settings

# Idle threads that spin would take the cores from the other tests.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("GALINDEX_DATA")
    if not folder:
        pytest.skip("GALINDEX_DATA does not name a folder of real data")
    return Path(folder)
