"""Hunts keep their verdicts, find what is wanted, and say how much remains."""

import json
import pickle
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from astropy.table import Table

import galindex
from galindex import DamagedIndexError, GalindexError, UnwritableError
from galindex.store import environment
from galindex.store.writer import writing
from tests.hunting.samples import ids_of, names, vector_index, write_table

COUNT = 900


def quarry(rng):
    """Wanted rows lie along one of 12 axes, but some look like any other."""
    vectors = rng.normal(size=(COUNT, 12))
    is_wanted = rng.random(COUNT) < 0.004 + 1 / (1 + np.exp(-4 * (vectors[:, 0] - 1.7)))
    return vectors, set(np.array(names(COUNT))[is_wanted].tolist())


def judge(hunt, wanted, rounds, **options):
    for _ in range(rounds):
        shown = set(ids_of(hunt.next(20, **options)))
        hunt.mark(sorted(shown & wanted), sorted(shown - wanted))


@pytest.fixture
def index(tmp_path):
    return vector_index(tmp_path, np.random.default_rng(0).normal(size=(500, 4)), z=range(500))


def test_hunts_find_most_and_their_intervals_hold_the_rest(tmp_path):
    outcomes = []
    for seed in range(10):
        vectors, wanted = quarry(np.random.default_rng(seed))
        (folder := tmp_path / str(seed)).mkdir()
        hunt = vector_index(folder, vectors).hunt("h")
        hunt.mark(sorted(wanted)[:3])
        assert hunt.remaining().estimate is None
        judge(hunt, wanted, 5)
        first, found = hunt.remaining(), len(hunt.found())
        judge(hunt, wanted, 3, random=True)
        later = hunt.remaining()
        holds = first.low <= len(wanted) - found <= first.high
        outcomes.append(
            (found / len(wanted), holds, later.high - later.low < first.high - first.low, first.high)
        )
    found, holds, narrows, high = np.mean(outcomes, axis=0)
    assert (found > 0.65, holds >= 0.8, narrows >= 0.8, high < COUNT / 4) == (True,) * 4


def test_a_draw_has_the_chance_that_it_states(tmp_path):
    index, drawn = vector_index(tmp_path, np.arange(31)), []
    hunt = index.hunt("h")
    for number in range(31):
        hunt.mark(like=names(31)[number])
        hunt.unmark(names(31)[: max(0, number)])
        drawn += hunt.next(1, random=True)
    assert np.mean([1 / one.chance for one in drawn]) == pytest.approx(30, rel=0.1)


def test_finds_picked_out_of_an_unjudged_page_give_no_estimate(index):
    hunt = index.hunt("h")
    hunt.mark("g00000")
    hunt.mark([one for one in hunt.next(24) if one.chance])
    assert hunt.remaining().estimate is None


def test_verdicts_outlive_an_ingest_a_removal_and_a_rebuild(index, tmp_path):
    index.hunt("h").mark(like=names(3), unlike=names(400)[3:])
    index.ingest(vectors=np.ones((1, 4)), labels=write_table(tmp_path / "new.csv", id=["new"]))
    index.remove(names(5)[1:])
    hunt = galindex.build(index=index.folder).hunt("h")
    assert (ids_of(hunt.found()), len(hunt.rejected())) == (["g00000"], 395)
    assert set(ids_of(hunt.next(500))) == {"new", *names(500)[400:]}
    assert ids_of(hunt.next(5, where="z > 497")) in (["g00498", "g00499"], ["g00499", "g00498"])


def test_a_removed_example_goes_on_teaching(tmp_path):
    hunt = (index := vector_index(tmp_path, [0, 5, 9, 9.1, 20])).hunt("h")
    hunt.mark("g00002")
    index.remove("g00002")
    assert (hunt.next(1)[0].id, hunt.found()) == ("g00003", [])


def test_an_array_of_numeric_ids_is_no_vector(tmp_path):
    hunt = vector_index(tmp_path, np.eye(3), ids=["10", "11", "12"]).hunt("h")
    hunt.mark(np.array([10, 11, 12]))
    assert len(pickle.loads(pickle.dumps(hunt)).found()) == 3


def test_undo_restores_the_verdict_beneath(index):
    hunt = index.hunt("h")
    hunt.mark(names(2))
    hunt.mark(unlike="g00001")
    hunt.unmark("g00000")
    states = [ids_of(hunt.found()), *(hunt.undo() and ids_of(hunt.found()) for _ in range(4))]
    assert states == [[], ["g00000"], names(2), [], []]


def test_a_verdict_is_saved_beside_an_ingest_and_changes_no_revision(index):
    revision = index.revision
    with writing(index.folder):
        index.hunt("h").mark("g00001")
        with pytest.raises(UnwritableError, match="another build"):
            index.label({"g00001": "a"})
    assert (ids_of(index.hunt("h").found()), index.revision) == (["g00001"], revision)


def test_a_read_only_index_says_so_and_can_be_read(index, monkeypatch):
    index.hunt("h").mark("g00001")
    monkeypatch.setattr(environment.shared_environment(index.folder), "writable", False)
    with pytest.raises(UnwritableError, match="read-only"):
        index.hunt("h").mark("g00002")
    assert (len(index.hunt("h").found()), len(index.hunt("h").next(3))) == (1, 3)


def test_every_acknowledged_verdict_survives_a_kill(index):
    script = (
        "import galindex, sys\nhunt = galindex.open(sys.argv[1]).hunt('h')\n"
        "for n in range(500): hunt.mark(f'g{n:05}'); print(n, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script, index.folder], stdout=subprocess.PIPE) as program:
        acknowledged = [program.stdout.readline() for _ in range(25)]
        program.kill()
        acknowledged += program.stdout.readlines()
    assert ids_of(index.hunt("h").found())[: len(acknowledged)] == names(len(acknowledged))
    index.info(check=True)


def test_a_damaged_file_of_hunts_is_named(index):
    (index.folder / "hunts.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(DamagedIndexError, match=r"hunts\.sqlite"):
        index.info(check=True)


def test_finds_go_out_as_a_table_and_come_back_as_verdicts(index, tmp_path):
    index.hunt("first").mark(["g00007", "g00003"], "g00001")
    index.save(index.hunt("first").found(), tmp_path / "finds.ecsv")
    table = Table.read(tmp_path / "finds.ecsv")
    assert ([*table["z"]], [*table["hunt"]]) == ([7, 3], ["first"] * 2)
    index.hunt("second").mark(verdicts=tmp_path / "finds.ecsv")
    assert [(one.name, one.seen, one.found) for one in index.hunts()] == [("first", 3, 2), ("second", 2, 2)]


def test_a_table_of_verdicts_as_people_write_it(index, tmp_path, caplog):
    (table := tmp_path / "v.csv").write_text("ID;Verdict\ng00001;YES\n\ng00002;n\ng00003;\nelsewhere;1\n")
    (hunt := index.hunt("h")).mark(verdicts=table)
    assert (ids_of(hunt.found()), ids_of(hunt.rejected())) == (["g00001"], ["g00002"])
    assert "1 verdict on ids that are not in the index, such as 'elsewhere'" in caplog.text
    with pytest.raises(GalindexError, match="'g00009' is 'perhaps'"):
        hunt.mark(verdicts=write_table(table, id=["g00008", "g00009"], verdict=["yes", "perhaps"]))
    assert hunt.progress().seen == 2


def test_an_image_starts_a_hunt_and_is_no_find(survey, images, tmp_path):
    hunt = galindex.open(shutil.copytree(survey.folder, tmp_path / "index")).hunt("h")
    cv2.imwrite(str(image := tmp_path / "mine.png"), cv2.imread(str(images / "sim0001.jpg"))[::-1])
    hunt.mark(image)
    image.unlink()
    assert ("sim0001" in ids_of(hunt.next(5)), hunt.found(), len(hunt.progress().images)) == (True, [], 1)


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({"like": "g00001", "unlike": "g00001"}, "both"),
        ({"like": ["g00001", "x"]}, "'x'"),
        ({"trait": "ring"}, "holds none"),
    ],
)
def test_a_refused_mark_stores_nothing(index, marks, message):
    with pytest.raises(GalindexError, match=message):
        index.hunt("h").mark(**marks)
    assert index.hunts() == []


def test_the_command(index, cli, tmp_path):
    def run(*arguments):
        return cli("hunt", *arguments, "--index", index.folder)

    assert "no hunt called" in run("h", "--found").err
    listed = json.loads(run("h", "--like", "g00001", "--unlike", "g00002", "--format", "json").out)
    assert [one["id"] for one in listed] == ids_of(index.hunt("h").next())
    assert run("h", "--found", "--output", tmp_path / "f.csv").status == 0
    assert [*Table.read(tmp_path / "f.csv")["id"]] == ["g00001"]
    assert "498 are unjudged" in run("h", "--remaining").out
    assert "--count does not go with --found" in run("h", "--found", "--count", 3).err
    assert run("--format", "csv").out.splitlines()[1] == "h,,2,1"
    assert (run("h", "--delete").status, run().out) == (0, "There are no hunts yet.\n")


def test_a_page_is_judged_in_one_command(index, cli):
    def run(*arguments):
        return cli("hunt", "h", *arguments, "--index", index.folder, "--format", "json")

    assert "has given none" in run("--like", "g00001", "--reject-rest").err
    first, second, third, *rest = (one["id"] for one in json.loads(run("--like", "g00001", "--count", 6).out))
    index.hunt("h").mark(like=third)
    assert run("--like", f"{first},{second}", "--reject-rest").status == 0
    wanted = dict.fromkeys(["g00001", first, second, third], True)
    assert index.hunt("h").verdicts() == wanted | dict.fromkeys(rest, False)


def test_candidates_go_out_as_a_table_to_fill_in(index, cli, tmp_path):
    table, command = tmp_path / "next.csv", ("hunt", "h", "--index", index.folder)
    cli(*command, "--like", "g00001", "--output", table)
    header, first, *rest = table.read_text().splitlines()
    assert header.startswith("id,verdict,")
    table.write_text("\n".join([header, first.replace(",,", ",yes,", 1), *rest]))
    assert cli(*command, "--verdicts", table).status == 0
    assert index.hunt("h").verdicts() == {"g00001": True, first.split(",")[0]: True}
    assert (
        "no column 'verdict'. Add one" in cli(*command, "--verdicts", write_table(table, id=["g00002"])).err
    )


def test_an_indexed_galaxys_file_is_that_galaxy(survey, images, tmp_path):
    hunt = galindex.open(shutil.copytree(survey.folder, tmp_path / "index")).hunt("h")
    hunt.mark(like=(file := shutil.copy(images / "sim0005.jpg", tmp_path / "odd.jpg")))
    assert (ids_of(hunt.found()), "sim0005" in ids_of(hunt.next(79))) == (["sim0005"], False)
    hunt.unmark(str(file))
    assert hunt.verdicts() == {}
