import gzip
import io
import itertools
import re
import struct
import traceback
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image, ImageDraw

import galindex
from galindex.errors import BadImageError
from galindex.images import refusal
from galindex.images.loading import read_array, read_bytes
from tests.images.samples import TAN, blob, encoded, fits_bytes, flux, rgb


def npy_bytes():
    buffer = io.BytesIO()
    np.save(buffer, flux())
    return buffer.getvalue()


def hdf5_bytes():
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file["images"] = rgb()[None]
    return buffer.getvalue()


FILES = {
    "jpeg": encoded(rgb(64), "JPEG", quality=95),
    "png": encoded(rgb()),
    "tiff": encoded(rgb(), "TIFF"),
    "fits": fits_bytes(flux(), **TAN),
    "fits.gz": gzip.compress(fits_bytes(flux()), mtime=0),
    "fits.fz": fits_bytes(None, fits.CompImageHDU((flux(128) * 100).astype(np.int16))),
    "npy": npy_bytes(),
    "hdf5": hdf5_bytes(),
}


def check_promises(cutout):
    pixels = cutout.pixels
    assert pixels.dtype in ((np.float32,) if cutout.linear else (np.float32, np.uint8))
    assert pixels.flags.c_contiguous
    assert pixels.shape[2] == len(cutout.bands)
    assert np.isfinite(pixels).all()
    assert cutout.valid is None or not pixels[~cutout.valid].any()


def check_is_no_slip(error):
    """Every exception becomes a refusal. So one that galindex did not word must come from a decoder."""
    if cause := error.__cause__:
        place = traceback.extract_tb(cause.__traceback__)[-1]
        assert not Path(place.filename).is_relative_to(Path(galindex.__file__).parent), (cause, place)


def test_a_slip_in_galindex_is_told_from_damage(monkeypatch):
    monkeypatch.setattr(refusal, "MIN_SIDE", None)
    with pytest.raises(BadImageError, match="damaged") as refused:
        read_bytes(FILES["png"], "a")
    with pytest.raises(AssertionError, match="TypeError"):
        check_is_no_slip(refused.value)


@pytest.mark.parametrize("name", FILES)
def test_truncated_files_are_refused(name):
    data = FILES[name]
    check_promises(read_bytes(data, name))
    for share in (0.01, 0.3, 0.6):
        with pytest.raises(BadImageError, match=f"^{name}: the file is (damaged or )?truncated") as refused:
            read_bytes(data[: int(len(data) * share)], name)
        check_is_no_slip(refused.value)


@pytest.mark.parametrize("name", FILES)
@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=8))
def test_damaged_files_are_read_or_refused(name, changes):
    data = bytearray(FILES[name])
    for place, value in changes:
        data[int(place**3 * len(data))] = value  # Mostly in the header.
    try:
        check_promises(read_bytes(bytes(data), name))
    except BadImageError as error:
        check_is_no_slip(error)


@pytest.mark.parametrize("name", ["tiff", "npy"])
def test_any_one_byte_of_a_header_that_galindex_interprets_may_be_damaged(name):
    for place, value in itertools.product(range(140), (0, 1, 2, 57, 255)):
        try:
            check_promises(read_bytes(FILES[name][:place] + bytes([value]) + FILES[name][place + 1 :], name))
        except BadImageError as error:
            check_is_no_slip(error)


@pytest.mark.parametrize("name", FILES)
@given(st.binary(max_size=3000))
def test_random_bytes_after_a_signature_are_refused_by_its_decoder(name, rest):
    with pytest.raises(BadImageError, match=r"^a: (the file is damaged|it is 0 x 0 pixels)") as refused:
        read_bytes(FILES[name][:10] + rest, "a")
    check_is_no_slip(refused.value)


@given(st.binary(max_size=3000))
def test_random_bytes_are_of_no_known_format(rest):
    with pytest.raises(BadImageError, match=r"^a: it is not an image in a known format"):
        read_bytes(b"?" + rest, "a")


@given(arrays.arrays(arrays.scalar_dtypes(), st.sampled_from([(9, 9), (3, 9, 9), (9, 9, 4)])))
def test_any_array_of_real_numbers_is_read_and_any_other_refused(array):
    if array.dtype.kind in "biuf":
        check_promises(read_array(array, screen=False))
    else:
        with pytest.raises(BadImageError, match="its values are of type"):
            read_array(array, screen=False)


@pytest.mark.parametrize("shape", [(), (9,)])
def test_an_array_that_is_no_plane_is_refused(shape):
    with pytest.raises(BadImageError, match=re.escape(f"its shape is {shape}")):
        read_array(np.ones(shape))


def huge_jpeg():
    size = FILES["jpeg"].index(b"\xff\xc0") + 5
    return FILES["jpeg"][:size] + struct.pack(">HH", 9000, 9000) + FILES["jpeg"][size + 4 :]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><p>503</p>", "web page"),
        (gzip.compress(b"id,label"), "not FITS"),
        (FILES["jpeg"][:-400] + b"\xff\xd9", "truncated .*premature end"),
        (encoded(rgb(4)), "least is 8"),
        (huge_jpeg(), "over the limit"),
        (FILES["fits"].replace(b"        32", b"     90000"), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_reason_is_given(data, reason):
    with pytest.raises(BadImageError, match=reason):
        read_bytes(data, "a")


def test_a_gzip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(refusal, "MAX_CUTOUT_BYTES", 40 << 20)
    with pytest.raises(BadImageError, match="limit of 40 MiB"):
        read_bytes(FILES["fits.gz"] + gzip.compress(bytes(1 << 20)) * 5000, "a")


def message(text, ink, paper, size):
    image = Image.new("RGB", (256, 256), paper)
    ImageDraw.Draw(image).text((128, 128), text, ink, anchor="mm", font_size=size)
    return encoded(image, "JPEG")


def mostly_unobserved(image, fill):
    image[:, :80] = fill
    return image


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (encoded(Image.new("RGB", (64, 64), "navy"), "JPEG"), "blank"),
        (fits_bytes(np.zeros((32, 32))), "blank"),
        (fits_bytes(np.full((32, 32), np.nan)), "blank"),
        (fits_bytes(mostly_unobserved(flux(128), np.nan)), "footprint"),
        (fits_bytes(mostly_unobserved(flux(128), 0)), "footprint"),
        (encoded(mostly_unobserved(rgb(128), 0), "JPEG", quality=90), "footprint"),
        (message("Error 500:\nthe query has failed", "white", "black", 12), "text"),
        (message("Outside the footprint", "red", "black", 20), "text"),
        (message("Service unavailable", "black", "white", 14), "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_screening_refuses_frames_with_no_object(data, reason):
    with pytest.raises(BadImageError, match=reason):
        read_bytes(data, "a")
    check_promises(read_bytes(data, "a", screen=False))


def blobs(*items):
    image = sum(blob((300, 300), *item) for item in items)
    return np.where(image > 0.02, image, 0)


@pytest.mark.parametrize(
    "image",
    [
        blobs((150, 150, 1.8)),
        blobs((155, 155, 0.5)),
        blobs((90, 150, 12), (210, 150, 12)),
        blobs((30, 30, 30), (270, 270, 30)),
        blobs(*[(x, 150, 3) for x in range(100, 200, 14)]),
    ],
    ids=["small", "between samples", "lobes", "lobes on the edge", "knots in a jet"],
)
def test_objects_on_an_empty_sky_pass(image):
    picture = (image / image.max() * 255).astype(np.uint8)
    for data in (fits_bytes(image), encoded(picture), encoded(picture, "JPEG")):
        assert read_bytes(data, "a").valid is None


def test_a_masked_nucleus_passes():
    image = flux(64)
    image[28:36, 28:36] = np.nan
    assert (~read_array(image).valid).sum() == 64
