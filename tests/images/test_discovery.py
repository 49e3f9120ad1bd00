import dataclasses
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from galindex.errors import BadImageError, GalindexError
from galindex.images.formats import id_of
from galindex.images.loading import read
from galindex.images.source import Source
from tests.images.samples import discover, encoded, fits_bytes, flux, read_one, rgb, write


def make(folder, *names):
    for name in names:
        write(folder / name)


def ids(*inputs, **options):
    return [source.id for source in discover(inputs, **options)]


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("a.b.fits.gz", "a.b"),
        ("x/NGC 1.5.JPEG", "NGC 1.5"),
        ("007.Fit.FZ", "007"),
        ("J12.3+4.5", "J12.3+4.5"),
        ("e\u0301.png", "\u00e9"),
        ("a.png.png", "a.png"),
    ],
)
def test_id_is_the_name_less_the_suffix(name, id):
    assert id_of(name) == id


def test_folders_are_walked_in_order_without_clutter(tmp_path):
    make(tmp_path, "b.jpg", "a/z.fts", "a/deep/y.tif", ".h.jpg", "._b.jpg", ".git/c.png", "t.csv", "t.csv.gz")
    make(tmp_path, "index/store/data.mdb", "index/preview.png")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    assert ids(tmp_path) == ["y", "z", "b"]
    assert ids(tmp_path / "**" / "*.tif") == ["y"]


def test_a_file_named_twice_is_listed_once(tmp_path):
    make(tmp_path, "a/1.png", "a/2.png")
    (tmp_path / "link").symlink_to(tmp_path / "a")
    assert ids(tmp_path / "a/../a/2.png", tmp_path / "a", tmp_path / "link") == ["2", "1"]


def test_a_literal_name_wins_over_a_pattern(tmp_path):
    make(tmp_path, "g[1].fits", "g1.fits", "g2.fits", "[x]/a.png")
    assert ids(tmp_path / "g[1].fits") == ["g[1]"]
    assert ids(tmp_path / "g[12].fits") == ["g1", "g2"]
    assert ids(tmp_path / "[x]" / "*") == ["a"]


def test_a_list_is_relative_to_itself(tmp_path):
    make(tmp_path, "images/a b.png")
    listing = write(tmp_path / "lists/x.lst", b"# tonight\r\n../images/a b.png\r\n\r\ngone.png\r\n")
    found, gone = discover([listing])
    assert found.path == str(tmp_path / "images/a b.png")
    assert "missing" in gone.reason


@pytest.mark.parametrize("name", ["gone", "empty", "*.fits", "table.txt"])
def test_an_input_without_images_fails_before_anything_is_listed(tmp_path, name):
    make(tmp_path, "a.png", "empty/notes.md")
    write(tmp_path / "table.txt", b"id label\n1 spiral\n")
    with pytest.raises(GalindexError, match=name.lstrip("*")):
        discover([tmp_path / "a.png", tmp_path / name])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_unusable_entries_are_skipped_with_a_printable_reason(tmp_path):
    make(tmp_path, os.fsdecode(b"a\xff.png"))
    os.mkfifo(tmp_path / "b.png")
    name, pipe = (str(error).encode() for error in discover([tmp_path]))
    assert b"UTF-8" in name
    assert b"pipe" in pipe


def test_the_folder_that_could_be_a_label_is_the_top_level_one(tmp_path):
    make(tmp_path, "set/spiral/night1/a.png", "set/b.png", "other/c.png")
    sources = [*discover([tmp_path / "set", tmp_path / "other/c.png"])]
    assert {source.id: source.folder for source in sources} == {"a": "spiral", "b": "set", "c": "other"}
    assert {source.label for source in sources} == {None}


def test_the_part_holds_the_options_that_apply_and_the_signature_follows_the_file(tmp_path):
    make(tmp_path, "a.fits", "b.jpg")
    cube, picture = discover([tmp_path])
    cube_with_hdu, picture_with_hdu = discover([tmp_path], hdu="1")
    assert (cube_with_hdu.location, cube_with_hdu.part, cube.part) == (cube.location, {"hdu": 1}, {})
    assert picture_with_hdu == picture
    os.utime(picture.path, ns=(1, 1))
    assert next(discover([picture.path])).signature != picture.signature


@pytest.mark.parametrize("pattern", ["M1_{}.fits", "M1-{}.fits", "{}/M1.fits", "{0}/M1_{0}.fits"])
def test_one_file_per_band(tmp_path, pattern):
    for band, zero_point in {"u": 1, "g": 25, "r": 27.5, "z": 22.5}.items():
        write(tmp_path / "spiral" / pattern.format(band), fits_bytes(flux(), MAGZP=zero_point))
    (source,) = discover([tmp_path / "spiral"], bands="z,r,g")
    assert (source.id, source.folder) == ("M1", "spiral")
    assert Source(**json.loads(json.dumps(dataclasses.asdict(source)))) == source
    cutout = read(pickle.loads(pickle.dumps(source)))
    assert cutout.bands == ("g", "r", "z")
    np.testing.assert_allclose(cutout.pixels, flux()[::-1, :, None] * [1, 0.1, 10], rtol=1e-6)


def test_a_missing_or_mismatched_band_is_named(tmp_path):
    write(tmp_path / "a_g.fits", fits_bytes(flux()))
    with pytest.raises(BadImageError, match=r"no band r: .* only g"):
        read_one(tmp_path, bands="g,r")
    for content, reason in [(fits_bytes(flux(16)), "band r has shape"), (b"", "a_r.fits: the file is empty")]:
        write(tmp_path / "a_r.fits", content)
        with pytest.raises(BadImageError, match=reason):
            read_one(tmp_path, bands="g,r")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bands": "g,g"}, "different names"),
        ({"cutout_size": 64}, "is for wide fields"),
        ({"detect": True, "cutout_size": 2}, "expected 8 to 4096 pixels"),
        ({"bands": "g,,r"}, "names between commas"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, cause):
    with pytest.raises(GalindexError, match=cause):
        discover([], **options)


def test_reading_a_picture_imports_nothing_heavy(tmp_path):
    path = write(tmp_path / "a.jpg", encoded(rgb(), "JPEG"))
    script = (
        "import sys; from galindex.images import discovery, loading;"
        "loading.read(*discovery.discover(sys.argv[1:]));"
        "assert not {'astropy', 'h5py', 'scipy', 'skimage'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
