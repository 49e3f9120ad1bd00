import shutil

import numpy as np
import pytest
from astropy.io import fits

import galindex
from galindex import GalindexError
from galindex.indexing import batching, refit
from galindex.simulation import simulate_flux
from tests.engine.support import (
    COLOUR,
    PATIENCE,
    PLAIN,
    build,
    contents,
    nearest,
    picture,
    python,
    save,
    save_labels,
    save_many,
    save_table,
)


@pytest.fixture
def failing_build(monkeypatch):
    """A build that stores everything, and is interrupted as it starts to fit."""

    def interrupt(*_):
        raise KeyboardInterrupt

    def run(*sources, **options):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(refit, "fit_model", interrupt)
            build(*sources, **options)

    return run


def test_every_indexed_file_finds_itself(index, images):
    assert [nearest(index, path) for path in sorted(images.iterdir())] == [
        (f"g{n:03d}", 0) for n in range(24)
    ]


def test_run_again_it_reads_nothing_drops_nothing_and_copies_nothing(index, images, labels, tmp_path, reads):
    index.ingest(save_many(tmp_path / "tonight", [30]))
    (images / "g000.png").unlink()
    store = index.folder / "store" / "data.mdb"
    reads.clear()
    build(images, labels=labels, index=index.folder)
    assert (reads, len(index)) == ([], 25)
    assert store.read_bytes().count(index.galaxy("g005").preview) == 1
    assert len([*(index.folder / "vectors").iterdir()]) == 3


def test_a_refit_needs_no_images_and_equals_a_fresh_build(index, images, labels, tmp_path):
    tonight = save_many(tmp_path / "tonight", range(30, 36))
    index.ingest(tonight)
    fresh = contents(build(tonight, images, labels=labels, index=tmp_path / "fresh").folder)
    assert contents(index.folder)["g001"][-1] != fresh["g001"][-1]
    shutil.rmtree(images)

    galindex.build(index=index.folder)

    assert index.info()["recipe"]["name"] == "plain"
    assert {name: kept[1:] for name, kept in contents(index.folder).items()} == {
        name: kept[1:] for name, kept in fresh.items()
    }


def test_other_sources_are_refused_unless_replacing(index, tmp_path):
    other, before = save_many(tmp_path / "other", range(30, 35)), contents(index.folder)
    with pytest.raises(GalindexError, match=r"`ingest`.*`index=`.*`replace=True`"):
        build(other, index=index.folder)
    assert contents(index.folder) == before

    build(other, index=index.folder, replace=True)
    assert sorted(contents(index.folder)) == [f"g0{number}" for number in range(30, 35)]
    assert index.info(check=True)["sources"] == [str(other)]


def test_a_config_names_sources_relative_to_itself(images, labels, folder, tmp_path):
    config = tmp_path / "survey.yaml"
    config.write_text(f"{PLAIN.read_text()}sources: [images]\nlabels: labels.csv")
    assert build(config=config, index=folder).info()["labelled"] == 24


def test_an_interrupted_first_build_resumes(images, labels, folder, failing_build, reads):
    failing_build(images, labels=labels, index=folder)
    for attempt in (galindex.open, lambda folder: build(index=folder)):
        with pytest.raises(GalindexError, match=r"no build of .* has finished"):
            attempt(folder)
    reads.clear()
    assert (len(build(images, labels=labels, index=folder)), reads) == (24, [])


def test_an_interrupted_rebuild_changes_nothing_and_resumes(index, images, tmp_path, failing_build, reads):
    before = contents(index.folder)
    save(images / "grey.png", 100, grey=True)
    table = save_table(tmp_path / "t.csv", ("id", "label"), ("g001", "ring"))
    failing_build(images, labels=table, index=index.folder)
    assert contents(index.folder) == before

    reads.clear()
    build(images, labels=table, index=index.folder)
    assert (reads, "grey" in index, index.galaxy("g001").label) == ([], True, "ring")
    assert index.info(check=True)["count"] == 25


def test_another_command_does_not_inherit_an_abandoned_one(index, images, tmp_path, failing_build):
    wrong = save_table(tmp_path / "t.csv", ("id", "label"), ("g001", "ring"))
    failing_build(images, labels=wrong, index=index.folder)
    assert build(images, index=index.folder).galaxy("g001").label == "spiral"


def test_a_resumed_rebuild_keeps_what_was_done_meanwhile(images, folder, tmp_path, failing_build):
    index = build(images, index=folder, config=COLOUR)
    failing_build(index=folder)
    index.remove("g001")
    index.ingest(save(tmp_path / "new.png", 100))
    build(index=folder)
    assert ("g001" in index, nearest(index, tmp_path / "new.png")) == (False, ("new", 0))


def test_new_descriptors_give_the_index_of_a_fresh_build(index, images, labels, tmp_path, reads, monkeypatch):
    monkeypatch.setattr("galindex.store.writer.COPIED_ENTRIES", 5)
    monkeypatch.setattr(batching, "BATCH_ROWS", 7)
    (images / "empty.png").touch()
    other = build(images, labels=labels, index=tmp_path / "other", config=COLOUR)
    reads.clear()
    build(index=other.folder)
    assert len(reads) == 24
    assert contents(other.folder) == contents(index.folder)
    assert len(other.info(check=True)["skipped"]) == 1


def test_fewer_descriptors_need_no_images(index, images):
    shutil.rmtree(images)
    selected = build(index=index.folder, config=COLOUR).info()["selected"]
    assert {name.partition(".")[0] for name in selected} == {"colour-moments"}


def test_another_subject_reads_the_images_again(index, tmp_path, reads):
    config = tmp_path / "photographs.yaml"
    config.write_text(f"{PLAIN.read_text()}subject: photograph")
    build(index=index.folder, config=config)
    assert len(reads) == 24


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_text("<html>")])
def test_new_descriptors_list_lost_images_and_change_nothing(images, folder, cli, lose):
    build(images, index=folder, config=COLOUR)
    before = contents(folder)
    for name in ("g003.png", "g017.png"):
        lose(images / name)
    run = cli("build", "--index", folder, "--config", PLAIN)
    assert run.status == 1
    assert all(text in run.err for text in ("g003.png", "g017.png", "2 cannot be read"))
    assert contents(folder) == before


def test_new_descriptors_follow_moved_and_changed_files(images, folder):
    index = build(images, index=folder, config=COLOUR)
    (images / "sub").mkdir()
    moved = (images / "g001.png").rename(images / "sub" / "g001.png")
    index.ingest(elsewhere := save(images.parent / "elsewhere.png", 100))
    save(elsewhere, 101)
    build(images, index=folder)
    assert (nearest(index, moved), nearest(index, elsewhere)) == (("g001", 0), ("elsewhere", 0))


def test_new_descriptors_refuse_a_stack_whose_rows_are_now_other_galaxies(tmp_path, folder):
    stack = tmp_path / "stack.npy"
    np.save(stack, [picture(number) for number in range(6)])
    build(stack, index=folder, config=COLOUR)
    np.save(stack, [picture(number) for number in range(1, 7)])
    with pytest.raises(GalindexError, match="6 cannot be read"):
        build(index=folder)


@pytest.mark.parametrize("options", [{"hdu": "OTHER"}, {"bands": "g,r,i"}])
def test_new_descriptors_are_read_with_the_first_options(tmp_path, folder, options):
    rng = np.random.default_rng(0)
    (files := tmp_path / "fits").mkdir()
    for number in range(3):
        for band, plane in zip("gri", simulate_flux("spiral", rng, 48).T, strict=True):
            parts = [fits.PrimaryHDU(plane), fits.ImageHDU(plane[:40, :40] ** 2, name="OTHER")]
            fits.HDUList(parts).writeto(files / f"f{number}_{band}.fits")
    config = tmp_path / "texture.yaml"
    config.write_text("extends: paper\nfamilies: [co-occurrence]")
    build(files, index=folder, config=config, **options)
    build(index=folder)
    assert contents(folder) == contents(build(files, index=tmp_path / "fresh", **options).folder)


def test_the_seed_decides_the_index_whatever_the_workers(tmp_path):
    images, labels = save_many(tmp_path / "in", range(60)), save_labels(tmp_path / "t.csv", range(60))
    config = tmp_path / "quick.yaml"
    config.write_text("extends: paper\nselection: {population: 4, iterations: 2, neighbours: 3}")

    def built(seed, workers):
        folder = tmp_path / f"{seed}-{workers}"
        return contents(
            build(images, labels=labels, index=folder, config=config, seed=seed, workers=workers).folder
        )

    assert built(1, 1) == built(1, 3) != built(2, 1)


def test_a_script_needs_no_main_guard(images, folder, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, galindex\nprint('started')\n"
        "print(len(galindex.build(sys.argv[1], index=sys.argv[2], config='paper', workers=2)))"
    )
    assert python(script, images, folder).communicate(timeout=PATIENCE)[0] == "started\n24\n"


@pytest.mark.parametrize("name", ["notes.txt", "vectors/embeddings.npy", "simulated/notes.txt"])
def test_a_folder_with_other_files_is_left_alone(images, folder, name):
    (folder / name).parent.mkdir(parents=True)
    (folder / name).touch()
    with pytest.raises(GalindexError, match="holds other files"):
        build(images, index=folder)
    assert [path for path in folder.rglob("*") if path.is_file()] == [folder / name]


def test_an_index_may_hold_its_own_images(folder):
    assert len(build(save_many(folder / "survey" / "images", range(3)), index=folder)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colour: red", "unknown key 'colour'"),
        ("selection: {speed: 3}", r"unknown key 'selection\.speed'"),
        ("selection: {method: magic}", "choose from"),
        ("selection: {population: 1}", "population is 1"),
        ("seed: yes", "a number is needed"),
        ("seed: 1\nseed: 2", "repeated"),
        ("families: []", "families"),
        ("families: [smell]", "'smell'"),
        ("extends: nothing", "extends is 'nothing'"),
        ("subject: vector", "needs `vectors=`"),
        ("- a list", "key: value"),
        ("{", "cannot be read as YAML"),
    ],
)
def test_a_bad_config_is_refused_before_anything_is_made(images, folder, tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(GalindexError, match=message):
        build(images, index=folder, config=tmp_path / "bad.yaml")
    assert not folder.exists()
