import numpy as np
import pytest
from PIL import Image

from galindex.errors import BadImageError
from galindex.images.loading import read, read_array
from tests.images.samples import discover, read_one


def refused(folder):
    ids = []
    for source in discover([folder]):
        try:
            read(source)
        except BadImageError as error:
            assert error.__cause__ is None, "no decoder fails on these; screening refuses them"
            ids.append(source.id)
    return ids


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("efigi", []),
        ("gz2", []),
        ("ngc", []),
        ("fits", ["example_incomplete"]),
        ("bad-frames", ["IC0896", "NGC2488", "NGC2497"]),
    ],
)
def test_only_bad_files_are_refused(real_data, name, expected):
    assert refused(real_data / name) == expected


@pytest.mark.parametrize("name", ["efigi", "gz2", "ngc"])
def test_altered_copies_pass(real_data, name):
    sample = list(discover([real_data / name]))[::200]
    assert sample
    for source in sample:
        with Image.open(source.path) as image:
            for copy in (image.convert("L"), image.rotate(45, expand=True)):
                read_array(np.asarray(copy))
            read_array(np.pad(image, ((0, image.height // 2), (image.width, image.width), (0, 0))))


def test_decals_cubes(real_data):
    cutout = read_one(real_data / "fits/decals/example_a.fits")
    assert (cutout.bands, cutout.ra) == (("g", "r", "z"), pytest.approx(146.714208787))
    assert read_one(real_data / "fits/decals/example_bad_pix.fits").bands == ("z",)
