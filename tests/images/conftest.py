import warnings

import pytest


@pytest.fixture(autouse=True)
def nothing_reaches_the_user(capfd):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert [str(warning.message) for warning in caught] == []
    assert capfd.readouterr().err == ""
