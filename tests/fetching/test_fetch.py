"""`fetch` against a stand-in that throttles, stalls, cuts a reply short and redirects."""

import gzip
import json
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

import galindex
from galindex import FetchStoppedError, GalindexError
from galindex.fetching import client
from tests.fetching.stand_in import endless, flat, galaxy, lettered, send, stall


@pytest.fixture
def out(tmp_path):
    return tmp_path / "cutouts"


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".jsonl")


def statuses(fetched):
    return [row.status for row in fetched.rows]


def run(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "galindex", *map(str, arguments)], capture_output=True, text=True
    )


def test_two_commands_lead_from_positions_to_a_catalogue(server, table, out):
    server.script[1] = [send(flat())]
    done = run("fetch", table(3), "--url", server.url, "--output", out)
    assert done.returncode == 0
    assert "g1  the frame is blank" in done.stdout
    assert "1 failed, 2 fetched" in done.stderr
    assert done.stderr.endswith(f"Next: galindex describe {out} --labels {table(3)}\n")
    rows = json.loads(run("describe", out, "--labels", table(3), "--format", "json").stdout)
    assert [(row["id"], row["ra"], bool(row["trait_class"])) for row in rows] == [
        ("g0", 0, True),
        ("g2", 2, True),
    ]
    assert all(headers["User-Agent"].startswith("galindex/") for *_, headers in server.asked)


def test_fits_come_as_they_were_sent_and_with_the_credit(server, table, out):
    fetched = galindex.fetch(table(2), survey="legacy", fits=True, output=out)
    assert (out / "g1.fits").read_bytes() == galaxy(1, is_fits=True)
    assert "Legacy Surveys" in fetched.credit
    pictures = galindex.fetch(table(2), survey="legacy", output=out.with_name("pictures"))
    assert (fetched.pixel_scale, pictures.pixel_scale) == (None, 0.262)
    assert list(fetched.to_table()["file"]) == [str(out / "g0.fits"), str(out / "g1.fits")]


def test_an_id_is_only_text_and_still_joins_its_row(server, table, out):
    ids = ["../../up", "a/b", "a%2Fb", ".hidden", "x&ra=99", "C:\\d", "50%", "NGC 1+2", "é", "f.jpg"]
    rows = table([f"{name},{ra},10" for ra, name in enumerate(ids)])
    galindex.fetch(rows, url=server.url, output=out)
    assert len(names(out)) == len(ids)
    assert sorted(path.name for path in out.parent.iterdir()) == ["cutouts", "galaxies.csv"]
    assert {path for _, _, path, _ in server.asked} == {
        f"/cutout.jpg?ra={ra}&dec=10&fov=60" for ra in range(10)
    }
    assert {row.id: row.ra for row in galindex.describe(out, labels=rows)} == {
        name: ra for ra, name in enumerate(ids)
    }


def test_rows_that_cannot_be_asked_for_are_listed(server, table, out):
    rows = table(
        ["a,1,10,20", "a,1,10,20", "b,,,20", f"{'c' * 300},2,10,20", "d,3,10,1e6", "e,4,10,"],
        "id,ra,dec,size",
    )
    fetched = galindex.fetch(rows, url=server.url, size_column="size", fov=33, output=out)
    assert [row.reason[:15] for row in fetched.failed] == [
        "the row has no ",
        "the id is too l",
        "its size gives ",
    ]
    assert sorted(path.rpartition("=")[2] for _, _, path, _ in server.asked) == ["33", "40"]
    with pytest.raises(GalindexError, match="repeats the id 'a'"):
        galindex.fetch(table(["a,1,10", "a,2,10"]), url=server.url, output=out)


def test_it_asks_again_only_for_what_is_lacking_or_damaged(server, table, out):
    server.script[0] = [send(flat())]
    galindex.fetch(table(), url=server.url, output=out)
    (out / "g1.jpg").unlink()
    (out / "g2.jpg").write_bytes(galaxy(2)[:500])
    server.asked.clear()
    assert statuses(galindex.fetch(table(6), url=server.url, output=out)) == [
        *["fetched"] * 3,
        "present",
        "present",
        "fetched",
    ]
    assert sorted(server.positions) == [0, 1, 2, 5]
    assert (out / "g2.jpg").read_bytes() == galaxy(2)


@pytest.mark.parametrize("change", [{"fov": 30}, {"survey": "sdss"}, {"fits": True}, {"pixels": 100}])
def test_other_settings_are_not_mistaken_for_the_earlier_files(server, table, out, change):
    galindex.fetch(table(2), survey="legacy", output=out)
    options = {"survey": "legacy", "output": out} | change
    with pytest.raises(GalindexError, match="from another survey, size, format or position"):
        galindex.fetch(table(2), **options)
    assert len(server.asked) == 2
    assert statuses(galindex.fetch(table(2), **options, replace=True)) == ["fetched"] * 2
    assert statuses(galindex.fetch(table(2), **options)) == ["present"] * 2
    assert len(names(out)) == 2


def test_a_users_own_file_is_never_replaced(server, table, out):
    galindex.fetch(table(1), url=server.url, output=out)
    (out / "g0.jpg").write_text("my notes")
    (out / "g1.png").write_bytes(galaxy(77))
    with pytest.raises(GalindexError, match=r"2 files, such as .*g0.jpg, that `fetch` did not write"):
        galindex.fetch(table(2), url=server.url, output=out, replace=True)
    assert (out / "g0.jpg").read_text() == "my notes"


NO_GALAXY = {
    "the frame is blank": send(flat()),
    "text on a flat background": send(lettered()),
    "answered 404": send(lettered(), 404),
    "no image, but 'No such layer'": send(b"No such layer\n"),
    "no image, but a web page": send(b"<html>Log in</html>"),
    "no image, but 0 bytes": send(b""),
    '400 Bad Request: \'{"title": "Unknown HiPS"}\'': send(b'{"title": "Unknown HiPS"}', 400),
    "answered 500": send(b"", 500),
    "damaged or truncated": send(galaxy(1)[:900]),
    "connection broke": send(galaxy(1)[:900], promised=5000),
    "cut off at the limit of 1 MiB": endless(),
    "cut off at the limit": send(gzip.compress(bytes(1 << 24)), Content_Encoding="gzip"),
    "leads nowhere (TooManyRedirects)": send(b"", 302, Location="/again?ra=1"),
    "leads nowhere (InvalidSchema)": send(b"", 302, Location="file:///nowhere.jpg"),
}


@pytest.mark.parametrize("reason", NO_GALAXY)
def test_what_is_no_cutout_is_not_kept(server, table, out, monkeypatch, reason):
    monkeypatch.setattr(client, "LEAST_BYTE_LIMIT", 1 << 20)
    server.script[1] = [NO_GALAXY[reason]] * 10
    [row] = galindex.fetch(table(3), survey="legacy", pixels=64, output=out).failed
    assert (row.id, row.file) == ("g1", None)
    assert reason in row.reason
    assert names(out) == ["g0.jpg", "g2.jpg"]


def test_passing_faults_are_tried_again_and_redirects_followed(server, table, out, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUTS", (5, 0.5))
    server.script[0] = [send(b"", 503), send(b"", 429, Retry_After="soon"), send(b"", 502)]
    server.script[1] = [stall]
    server.script[2] = [send(galaxy(2)[:900], promised=5000)]
    server.script[3] = [endless(302, Location="/moved?ra=3")]
    server.script[4] = [lambda handler: None]
    assert statuses(galindex.fetch(table(), url=server.url, output=out)) == ["fetched"] * 5
    assert all((out / f"g{ra}.jpg").read_bytes() == galaxy(ra) for ra in range(5))


def test_a_dripping_reply_is_given_up(server, table, out, monkeypatch):
    monkeypatch.setattr(client, "LONGEST_REPLY", 0.2)
    server.always = endless(piece=b"x", pause=0.01)
    with pytest.raises(FetchStoppedError, match="still arriving"):
        galindex.fetch(table(1), url=server.url, output=out)


def test_retry_after_holds_back_every_connection(server, table, out):
    first = threading.Barrier(client.CONNECTIONS)

    def throttle_once(handler):
        if first.wait() == 0:
            server.always = None
            send(b"", 429, Retry_After="1")(handler)
        else:
            server.released.wait(0.5)
            send(galaxy(0))(handler)

    server.always = throttle_once
    assert not galindex.fetch(table(10), url=server.url, output=out).failed
    times = [time for _, time, *_ in server.asked]
    assert len(times) == 11
    assert times[client.CONNECTIONS] >= times[client.CONNECTIONS - 1] + 1


@pytest.mark.parametrize(
    ("answer", "cause", "most"),
    [
        (send(b"", 503), "answered 503", 40),
        (send(b"", 403), "answered 403", 8),
        (send(b"", 429, Retry_After="3600"), "a pause of 60 minutes", 4),
        (send(b"No such layer"), "20 positions in a row .* 'No such layer'", 24),
    ],
)
def test_it_stops_early_when_everything_fails(server, table, out, answer, cause, most):
    server.always = answer
    for runs in (1, 2):
        with pytest.raises(FetchStoppedError, match=cause) as stopped:
            galindex.fetch(table(300), url=server.url, output=out)
        assert len(server.asked) <= runs * most
        assert statuses(stopped.value.fetched).count("not tried") >= 280


def test_rows_that_always_fail_do_not_keep_the_others_waiting(server, table, out):
    for ra in range(10):
        server.script[ra] = [send(b"", 403)] * 9
    for _ in range(3):
        with suppress(FetchStoppedError):
            galindex.fetch(table(12), url=server.url, output=out)
    assert names(out) == ["g10.jpg", "g11.jpg"]


def test_a_file_column_that_would_take_anothers_cutout_is_refused(server, table, out):
    with pytest.raises(GalindexError, match="drop the column of file names"):
        galindex.fetch(table(["a,b.jpg,1,2", "b,a.jpg,2,2"], "id,file,ra,dec"), url=server.url, output=out)


def test_a_closed_port_is_named_without_the_password(server, table, out):
    server.stop()
    with pytest.raises(FetchStoppedError, match=r"127.0.0.1: there is no connection") as stopped:
        galindex.fetch(table(50), url=server.url.replace("//", "//me:secret@") + "&key=secret", output=out)
    assert "secret" not in f"{stopped.value} {stopped.value.fetched.to_rows()}"


def test_a_table_that_starts_off_the_footprint_is_fetched_to_its_end_twice(server, table, out):
    for ra in range(60):
        server.script[ra] = [send(flat())] * 2
    assert str(galindex.fetch(table(90), url=server.url, output=out)) == "60 failed, 30 fetched"
    assert str(galindex.fetch(table(90), url=server.url, output=out)) == "60 failed, 30 present"


def test_search_fetches_a_position_that_is_not_indexed(server, table, out, tmp_path):
    galindex.fetch(table(6), survey="legacy", output=out)
    index = galindex.build(out, labels=table(6), index=tmp_path / "index")
    found = index.search(ra="00:12:00.01", dec="-40:00:00", survey="legacy", k=2)
    assert (found.query, found.ra, found.dec) == ("3.00004-40.00000", pytest.approx(3, abs=1e-4), -40)
    assert (found.neighbours[0].id, found.neighbours[0].distance) == ("g3", 0)
    done = run(
        "search", "--index", index.folder, "--ra", 4, "--dec", 50, "--url", server.url, "--format", "json"
    )
    assert json.loads(done.stdout)[0]["neighbours"][0]["id"] == "g4"
    server.always = send(flat())
    with pytest.raises(GalindexError, match="footprint"):
        index.search(ra=1, dec=2, survey="sdss")
    with pytest.raises(GalindexError, match="need `ra=` and `dec=`"):
        index.search(id="g1", survey="sdss")
