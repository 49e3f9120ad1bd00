import re

import pytest

from galindex.fetching import client, services
from tests.fetching.stand_in import StandIn


@pytest.fixture
def server(monkeypatch):
    """Every named survey leads to the stand-in, and the waits between tries are short."""
    stand_in = StandIn()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(client, "PATIENCE", client.PATIENCE.new(backoff_factor=0.01, backoff_jitter=0))
    for name, service in services.SERVICES.items():
        picture, flux = (one and re.sub("https://[^/]+", stand_in.root, one) for one in service[:2])
        monkeypatch.setitem(services.SERVICES, name, service._replace(picture=picture, flux=flux))
    yield stand_in
    stand_in.stop()


@pytest.fixture
def table(tmp_path):
    def write(rows=5, header="id,ra,dec"):
        rows = [f"g{ra},{ra},10" for ra in range(rows)] if isinstance(rows, int) else rows
        (tmp_path / "galaxies.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return tmp_path / "galaxies.csv"

    return write
