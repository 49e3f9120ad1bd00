import io

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from galindex.images.cutout import COLOUR_BANDS, GREY_BANDS
from galindex.images.loading import read_array, read_bytes
from tests.images.samples import encoded, flux, read_one, rgb, write


@pytest.mark.parametrize("options", [{}, {"format": "TIFF"}, {"format": "TIFF", "compression": "tiff_lzw"}])
def test_colour_is_blue_first(options):
    cutout = read_bytes(encoded(rgb(), **options), "a")
    assert (cutout.bands, cutout.linear, cutout.valid) == (COLOUR_BANDS, False, None)
    np.testing.assert_array_equal(cutout.pixels, rgb()[..., ::-1], strict=True)
    assert cutout.pixels.flags.c_contiguous


@pytest.mark.parametrize(
    ("mode", "format"), [("RGB", "JPEG"), ("L", "JPEG"), ("RGBA", "PNG"), ("LA", "PNG"), ("L", "TIFF")]
)
def test_file_bytes_and_array_agree(tmp_path, mode, format):
    data = encoded(Image.fromarray(rgb()).convert(mode), format)
    expected = read_one(write(tmp_path / "misnamed.png", data))
    for cutout in (read_bytes(data, "a"), read_array(np.asarray(Image.open(io.BytesIO(data))))):
        assert cutout.bands == expected.bands
        np.testing.assert_array_equal(cutout.pixels, expected.pixels, strict=True)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_palette_gives_colours(format):
    image = Image.fromarray(rgb()).quantize(64)
    expected = np.asarray(image.convert("RGB"))[..., ::-1]
    np.testing.assert_array_equal(read_bytes(encoded(image, format), "a").pixels, expected)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_are_kept(suffix, channels):
    deep = rgb()[..., :channels].astype(np.uint16) * 256 + 7
    pixels = read_bytes(cv2.imencode(suffix, deep)[1].tobytes(), "a").pixels
    assert pixels.dtype == np.float32
    np.testing.assert_allclose(pixels, deep / 257, rtol=1e-6)


def test_equal_channels_are_one_band():
    grey = np.repeat(rgb(96)[..., :1], 3, axis=2)
    assert read_bytes(encoded(grey), "a").bands == GREY_BANDS
    grey[1, 1, 0] += 1
    assert read_bytes(encoded(grey), "a").bands == COLOUR_BANDS


def test_transparent_pixels_are_invalid():
    image = np.dstack([rgb(), np.full((32, 32), 255, np.uint8)])
    image[:4] = (255, 255, 255, 0)
    cutout = read_bytes(encoded(image), "a")
    np.testing.assert_array_equal(cutout.valid, image[..., 3] > 0)
    np.testing.assert_array_equal(cutout.pixels[4:], rgb()[4:, :, ::-1], strict=True)
    assert not cutout.pixels[:4].any()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(rgb()[:, :24], format, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))[..., ::-1]
    np.testing.assert_array_equal(read_bytes(data, "a").pixels, expected)


@pytest.mark.parametrize("planes", [1, 3, 5])
def test_float_tiff_is_linear_flux(planes):
    cube = np.stack([flux(seed=plane) for plane in range(planes)])
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, cube.squeeze(), photometric="minisblack")
    cutout = read_bytes(buffer.getvalue(), "a")
    assert cutout.linear
    np.testing.assert_array_equal(cutout.pixels, np.moveaxis(cube, 0, 2))
