import json

import numpy as np
import pytest
from astropy.table import Table

from tests.engine.support import PATIENCE, PLAIN, contents, python, save, save_many, save_table


def test_a_session_at_the_command_line(images, labels, folder, tmp_path, cli):
    (images / "broken.png").write_bytes((images / "g001.png").read_bytes()[:200])
    built = cli("build", images, "--labels", labels, "--index", folder, "--config", PLAIN)
    assert (built.status, built.out.startswith("Indexed 24 galaxies (24 labelled)")) == (0, True)
    assert f"Skipped {images / 'broken.png'}: " in built.err

    new = save(tmp_path / "new.png", 100)
    assert cli("ingest", new, "--index", folder).out == "1 added. The index holds 25 galaxies.\n"
    assert cli("remove", "g001", "g002", "--index", folder).out == "2 removed. The index holds 23 galaxies.\n"

    facts = json.loads(cli("info", "--check", "--index", folder, "--format", "json").out)
    assert facts["count"] == 23
    assert set() < set(facts["selected"]) <= set(facts["features"])
    assert "23, of which 22 labelled" in cli("info", "--index", folder).out
    assert "broken.png" in cli("info", "--skipped", "--index", folder).out
    assert len(cli("info", "--index", folder, "--format", "csv").out.splitlines()) == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build absent", "no such file or folder"),
        ("build empty", "no images there"),
        ("build corrupt --replace", "no usable image"),
        ("build images --labels absent.csv", "absent.csv"),
        ("build images --labels labels.csv --label-column type", "no column 'type'"),
        ("build images --label-column type", "give --labels"),
        ("build images --config absent", "neither a file nor"),
        ("build images --workers 0", "workers is 0"),
        ("build images --seed -1", "seed is -1"),
        ("build images --cut catalogue", "give --labels"),
        ("build --replace", "nothing to build"),
        ("build images --index labels.csv", "is a file"),
        ("build images --index images", "holds other files"),
        ("ingest", "nothing to ingest"),
        ("ingest absent", "no such file or folder"),
        ("ingest corrupt", "no usable image"),
        ("ingest images --index absent", "does not exist"),
        ("remove g001 nobody", "no galaxy with id 'nobody'"),
        ("search corrupt/bad.jpg", "bad.jpg"),
        ("search g001", "search with --id g001"),
        ("export --output table.npy", ".npz"),
        ("search --id nobody", "no galaxy with id 'nobody'"),
        ("search --id g001 --k 0", "k is 0"),
        ("info --index images", "is not a galindex index"),
        ("info --index labels.csv", "is not a galindex index"),
        ("export --output table.doc", "table.doc"),
        ("export --output absent/vectors.npz", "absent/vectors.npz"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(index, tmp_path, monkeypatch, cli, command, message):
    monkeypatch.chdir(tmp_path)
    for name in ("empty", "corrupt"):
        (tmp_path / name).mkdir()
    (tmp_path / "corrupt" / "bad.jpg").write_text("<html>")
    before = contents(index.folder)

    run = cli(*command.split(), *([] if "--index" in command else ["--index", "index"]))

    assert (run.status, run.out, run.err.count("Error: ")) == (1, "", 1)
    assert message in run.err.splitlines()[-1]
    assert contents(index.folder) == before


def test_the_installed_program_prints_no_traceback(folder):
    program = python("-m", "galindex", "info", "--index", folder)
    out, err = program.communicate(timeout=PATIENCE)
    assert (program.returncode, out, err.count("\n")) == (1, "", 1)
    assert err.startswith(f"Error: {folder} does not exist")


def test_k_beyond_the_index_lists_everything(index, cli):
    [result] = json.loads(
        cli("search", "--id", "g001", "--k", 999, "--index", index.folder, "--format", "json").out
    )
    assert len(result["neighbours"]) == 23


@pytest.mark.parametrize(("rare", "note"), [(0, "Only one class"), (2, "24 added")])
def test_one_class_or_one_smaller_than_the_folds_builds(images, folder, tmp_path, cli, rare, note):
    rows = [(f"g{number:03d}", "ring" if number < rare else "disc") for number in range(24)]
    table = save_table(tmp_path / "t.csv", ("id", "label"), *rows)
    run = cli("build", images, "--labels", table, "--index", folder, "--config", "paper")
    assert (run.status, note in run.err) == (0, True)
    [result] = json.loads(cli("search", "--id", "g005", "--index", folder, "--format", "json").out)
    assert result["type"] == "disc"
    assert cli("evaluate", "--k", 3, "--index", folder).status == (0 if rare else 1)


def test_a_single_image_makes_an_index(tmp_path, folder, cli):
    assert (
        "No labels"
        in cli("build", save_many(tmp_path / "one", [1]), "--index", folder, "--config", "paper").err
    )
    [result] = json.loads(cli("search", tmp_path / "one", "--index", folder, "--format", "json").out)
    assert [(one["id"], one["distance"]) for one in result["neighbours"]] == [("g001", 0)]


def test_exported_vectors_are_those_searched(index, tmp_path, cli):
    index.remove("g000")
    index.ingest(save(tmp_path / "nébuleuse.png", 100))
    cli("export", "--output", tmp_path / "out.npz", "--index", index.folder)
    with np.load(tmp_path / "out.npz") as arrays:
        ids, vectors = arrays["ids"].tolist(), arrays["vectors"].astype(np.float64)
    distances = dict(zip(ids, np.linalg.norm(vectors - vectors[ids.index("g001")], axis=1), strict=True))
    del distances["g001"]
    assert {one.id: one.distance for one in index.search(id="g001", k=99).neighbours} == pytest.approx(
        distances
    )


@pytest.mark.parametrize("suffix", ["csv", "fits", "ecsv"])
def test_the_exported_table_holds_the_descriptors(index, tmp_path, suffix):
    index.remove("g000")
    index.export(tmp_path / f"out.{suffix}")
    table = Table.read(tmp_path / f"out.{suffix}")
    row = table[0]
    assert (len(table), row["id"], row["label"], row["redshift"]) == (23, "g001", "spiral", 0.01)
    assert table["ingest_run"].dtype.kind == "i"
    descriptor = np.array([row[name] for name in index.info()["features"]], dtype="<f4")
    assert descriptor.tobytes() == contents(index.folder)["g001"][1]
