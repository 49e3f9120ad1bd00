import io
import socket
import sys

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from fastapi.testclient import TestClient

import galindex
from galindex import GalindexError
from galindex.output.sheets import data_uri
from galindex.simulation import simulate_flux
from galindex.web import guard, tabulating, uploads
from galindex.web.api import create_app
from tests.hunting.samples import ids_of, vector_index, write_table


def client_of(index):
    return TestClient(create_app(index), base_url="http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def client(survey):
    return client_of(survey)


def test_a_search_is_the_librarys_with_pictures(client, survey):
    options = {
        "id": "sim0000",
        "like": ["sim0004", "sim0008"],
        "unlike": ["sim0001"],
        "where": "redshift < 0.06",
        "k": 7,
    }
    reply, expected = client.get("/api/search", params=options).json(), survey.search(**options)
    assert (reply["type"], reply["votes"]) == (expected.type, expected.votes)
    assert [(one["id"], one["distance"], one["preview"]) for one in reply["neighbours"]] == [
        (one.id, one.distance, data_uri(one.preview)) for one in expected.neighbours
    ]
    table = client.get("/api/download", params=options | {"format": "vot"}).content
    assert list(Table.read(io.BytesIO(table), format="votable")["id"]) == ids_of(expected.neighbours)


def test_an_upload_finds_its_original_and_changes_nothing(client, survey, images):
    revision = survey.revision
    token = client.post("/api/uploads?name=mine.jpg", content=(images / "sim0002.jpg").read_bytes()).json()
    reply = client.get("/api/search", params=token).json()
    assert (reply["query"], reply["neighbours"][0]["id"], reply["neighbours"][0]["distance"]) == (
        "mine",
        "sim0002",
        0,
    )
    assert survey.revision == revision


def test_an_upload_of_another_kind_is_refused_with_the_reason(client):
    fits.PrimaryHDU(simulate_flux("spiral", np.random.default_rng(0), 64)[..., 1]).writeto(
        file := io.BytesIO()
    )
    reply = client.get(
        "/api/search", params=client.post("/api/uploads?name=a.fits", content=file.getvalue()).json()
    )
    assert reply.status_code == 400
    assert "linear flux" in reply.json()["error"]


@pytest.mark.parametrize(("content", "status"), [(b"", 400), (b"not a picture", 400), (bytes(2000), 413)])
def test_bad_uploads(client, monkeypatch, content, status):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 1000)
    reply = client.post("/api/uploads?name=bad.jpg", content=content)
    assert reply.status_code == status
    assert ("bad.jpg" if status == 400 else "MiB") in reply.json()["error"]


def test_old_uploads_are_forgotten(client, images, monkeypatch):
    monkeypatch.setattr(uploads, "KEPT_UPLOADS", 1)
    tokens = [
        client.post("/api/uploads", content=(images / f"sim000{n}.jpg").read_bytes()).json() for n in (0, 1)
    ]
    assert [client.get("/api/search", params=token).status_code for token in tokens] == [404, 200]


@pytest.mark.parametrize(("name", "status"), [("id", 400), ("like", 400), ("upload", 404), ("image", 422)])
def test_a_path_in_a_request_is_never_read(client, images, name, status):
    assert client.get("/api/search", params={name: str(images / "sim0000.jpg")}).status_code == status


@pytest.mark.parametrize(
    ("route", "status", "word"),
    [
        ("search?id=sim0000&k=501", 422, "k: "),
        ("search?id=sim0000&k=0", 422, "k: "),
        ("search", 400, "give one query"),
        ("search?ra=x&dec=1", 400, "not a coordinate"),
        ("download?id=sim0000&format=exe", 422, "format: "),
        ("galaxies?where=mass>1", 400, "mass"),
        ("galaxies?start=-1", 400, "start is -1"),
        ("outliers?count=100000", 422, "count: "),
        ("galaxies/download?format=png", 422, "format: "),
        ("predict?column=mass", 400, "mass"),
        ("predict/download?column=redshift>5", 400, "nothing to learn"),
    ],
)
def test_bad_requests_get_a_reason(client, route, status, word):
    reply = client.get(f"/api/{route}")
    assert reply.status_code == status
    assert word in reply.json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "http://127.0.0.1:8000"}, 200),
        ({"host": "elsewhere.example"}, 403),
        ({"host": "localhost.elsewhere.example"}, 403),
        ({"host": "192.0.2.1"}, 403),
        ({"origin": "http://elsewhere.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    assert client.get("/api/info", headers=headers).status_code == status


def test_on_a_network_only_unknown_names_are_refused():
    assert guard.refusal({"host": "192.0.2.1:8000"}, "/", "0.0.0.0") is None
    assert "elsewhere.example" in guard.refusal({"host": "elsewhere.example"}, "/", "0.0.0.0")


def test_new_galaxies_appear_everywhere_without_a_restart(tmp_path):
    index = vector_index(tmp_path, [0, 1, 2])
    client = client_of(galindex.open(index.folder))

    def seen():
        return (
            client.get("/api/galaxies").json()["galaxies"][0]["id"],
            client.get("/api/map").json()["ids"][-1],
            client.get("/api/outliers?latest=true&where=id != 'g00000'").json()["odd"][0]["id"],
        )

    assert seen() == ("g00002",) * 3
    index.ingest(vectors=np.array([[50.0]]), labels=write_table(tmp_path / "new.csv", id=["new"]))
    assert seen() == ("new",) * 3


@pytest.mark.parametrize(("host", "reading"), [("127.0.0.1", 200), ("0.0.0.0", 401)])
def test_writing_needs_the_token_and_on_a_network_reading_too(tmp_path, host, reading):
    app = create_app(index := vector_index(tmp_path, [0, 1, 2]), host=host)
    client, token = TestClient(app, base_url="http://127.0.0.1"), app.state.token
    for path, methods in app.openapi()["paths"].items():
        for method in methods:
            status = client.request(method, path, headers={"authorization": "Bearer wrong"}).status_code
            assert (status == 401) == (reading == 401 or (method != "get" and path != "/api/uploads")), path
    assert (client.get("/").status_code, client.get(f"/api/search?id=g00000&token={token}").status_code) == (
        200,
        200,
    )
    client.post("/api/labels", json={"labels": {"g00001": "a"}}, headers={"authorization": f"Bearer {token}"})
    assert index.galaxy("g00001").label == "a"


def test_labels_meant_for_another_index_are_turned_away(survey, tmp_path):
    app = create_app(index := vector_index(tmp_path, [0, 1, 2]))
    reply = TestClient(app, base_url="http://127.0.0.1").post(
        f"/api/labels?token={app.state.token}",
        json={"labels": {"g00001": "a"}},
        headers={"galindex-key": client_of(survey).get("/api/info").json()["key"]},
    )
    assert (reply.status_code, index.galaxy("g00001").label) == (409, None)


def test_a_download_is_what_was_shown(tmp_path):
    client = client_of(index := vector_index(tmp_path, [0, 1, 2]))
    shown = client.get("/api/search?id=g00000").json()
    index.remove("g00001")
    table = Table.read(client.get("/api/result", params={"result": shown["result"]}).text, format="csv")
    assert [*table["id"]] == ["g00001", "g00002"]


def test_the_catalogue_has_each_galaxy_that_passes_once(tmp_path, monkeypatch):
    monkeypatch.setattr(tabulating, "PAGE_ROWS", 2)
    client = client_of(vector_index(tmp_path, range(6), z=[1, 2, 0, 4, 5, 6]))
    table = Table.read(client.get("/api/galaxies/download?where=z>0").text, format="csv")
    assert [*table["z"]] == [1, 2, 4, 5, 6]


def test_the_api_describes_itself(client):
    assert "/api/search" in client.get("/api/openapi.json").json()["paths"]


def test_a_taken_port_is_explained(survey):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(GalindexError, match="is in use"):
        galindex.serve(survey.folder, port=taken.getsockname()[1])


def test_a_missing_extra_is_explained(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(GalindexError, match=r"pip install '\.\[web\]'"):
        galindex.serve(survey.folder)
