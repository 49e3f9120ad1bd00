"""FITS, plain or compressed: the science image of each band, with its mask applied."""

import bz2
import gzip
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import BinaryIO

import numpy as np

from galindex.images import surveys
from galindex.images.aligning import join_bands, mosaic
from galindex.images.arrays import picture_raster
from galindex.images.bands import filter_name, find_band, missing_bands, name_planes, wavelength
from galindex.images.cutout import COLOUR_BANDS
from galindex.images.formats import fits_header, id_of
from galindex.images.formats.fits_header import Cards
from galindex.images.formats.fits_pixels import Hdu, pixel_values, scaling
from galindex.images.formats.fits_plain import plain_hdus
from galindex.images.masks import defects
from galindex.images.raster import ALL, Raster
from galindex.images.reading import Reading
from galindex.images.refusal import MAX_BANDS, UnusableError, byte_limit, check_bytes
from galindex.images.sky import Sky

MAX_EXTENSIONS = 1000
PLAIN_FILE, SMALL_FILE = 4 << 20, 32 << 20
UNPACKERS = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
ROLES = {
    **{word: "other" for word in [*surveys.OTHER_MAPS, *surveys.DOUBTFUL_MAPS] if word != "n"},  # DECam's N15
    **dict.fromkeys(surveys.WEIGHTS, "weight"),
    **dict.fromkeys(surveys.MASKS, "mask"),
}


class Extension:
    """One image of a file, and what its header says that it is."""

    def __init__(self, hdu: Hdu, primary: Hdu) -> None:
        self.hdu, self.cards = hdu, Cards(hdu.header) if hdu is primary else Cards(hdu.header, primary.header)
        self.title = Cards(hdu.header).text("EXTTYPE", "PRODTYPE") or hdu.name
        # An extension's own name comes before a card that it inherits.
        titles = [*Cards(hdu.header).texts(*surveys.ROLE_KEYS), hdu.name]
        if self.title.lower() not in surveys.SCIENCE:
            titles += Cards(primary.header).texts("PRODTYPE")
        if original := Cards(hdu.header).text(surveys.ORIGINAL_FILE_KEY):
            titles += re.split(r"[._-]", id_of(original))[1:][-1:]
        words = [
            re.sub(r"(?<!chi)\d+$", "", word)
            for title in titles
            for word in re.split(r"[._ -]", title.lower())
        ]
        self.role = next((ROLES[word] for word in words if word in ROLES), "science")

    @cached_property
    def band(self) -> str | None:
        """As the file describes it, for an image of one plane."""
        if sum(side > 1 for side in self.hdu.shape) > 2:
            return None
        own = Cards(self.hdu.header)
        names = (name for name in (self.hdu.name, *own.texts(surveys.ORIGINAL_FILE_KEY)) if wavelength(name))
        return fits_header.filter_text(own) or next(names, None) or fits_header.filter_text(self.cards)


def open_images(file: BinaryIO, reading: Reading) -> Raster:
    file = _unpacked(file, reading)
    hdus = _hdus(file, reading)
    images = [Extension(hdu, hdus[0]) for hdu in hdus if _is_image(hdu)]
    if reading.hdu is None:
        chosen = [image for image in images if image.role == "science"]
        chosen = [image for image in chosen if image.title.lower() in surveys.SCIENCE] or chosen
        fault = (
            f"it holds no science image, only {_contents(hdus)}; choose one with `hdu=`, or fetch it again"
        )
    else:
        named = [
            hdu
            for number, hdu in enumerate(hdus)
            if str(reading.hdu).upper() in (str(number), hdu.name.upper())
        ]
        chosen = [image for image in images if image.hdu in named]
        fault = f"it has no image in extension {reading.hdu}; give `hdu=` one of {_contents(hdus)}"
    if not chosen:
        raise UnusableError(fault)
    if len(chosen) == 1:
        return _raster(chosen[0], images, reading)
    rasters, names = [], _bands_among(chosen, reading)
    for found in names.values():
        same = [image for image in chosen if found in (image.band, image.hdu.name)] if found else chosen
        pieces = same if _are_tiles(same) else same[:1]
        rasters.append(
            mosaic(
                [_raster(piece, images, replace(reading, bands=()) if found else reading) for piece in pieces]
            )
        )
    whole = rasters[0] if None in names.values() else join_bands(rasters, [*names])
    if reading.cut and len(rasters) == 1 and pieces != same:
        skies = {Sky.from_header(image.hdu.header, image.hdu.shape[-2]): image for image in reversed(same)}
        chips = (hdus.index(image.hdu) for sky, image in skies.items() if sky and image is not same[0])
        return replace(whole, chips=tuple(sorted(chips)))
    return whole


def _are_tiles(images: Sequence[Extension]) -> bool:
    """Pieces of one cutout, from the Legacy Surveys' bricks or the files that astrocut was given."""
    is_one_band = len({image.band for image in images}) == 1 and images[0].band
    keys = (surveys.TILE_KEY, surveys.ORIGINAL_FILE_KEY) if is_one_band else (surveys.TILE_KEY,)
    return all(image.cards.text(*keys) for image in images)


def _hdus(file: BinaryIO, reading: Reading) -> Sequence[Hdu]:
    is_small = not reading.cut and file.seek(0, io.SEEK_END) <= PLAIN_FILE
    file.seek(0)
    if is_small and (hdus := plain_hdus(file.read(), MAX_EXTENSIONS)):
        return hdus
    from astropy.io import fits

    file.seek(0)
    # astropy cannot map scaled integers, so `pixel_values` scales them, one window at a time.
    return list(
        islice(fits.open(file, memmap=bool(reading.cut), do_not_scale_image_data=True), MAX_EXTENSIONS)
    )


def _bands_among(images: Sequence[Extension], reading: Reading) -> dict[str, str | None]:
    """The name to give each band, and how the file describes it; or None, for the first image as it is."""
    found = [*dict.fromkeys(image.band for image in images if image.band)]
    if wanted := reading.bands or reading.usual_bands:
        chosen = {
            band: find_band(band, found) or find_band(band, [image.hdu.name for image in images])
            for band in wanted
        }
        if all(chosen.values()):
            return chosen
        if reading.bands and len(found) > 1:
            raise missing_bands(wanted, found, "the FILTER cards and names of its extensions give")
    if len(found) < 2 or images[0].band is None:
        return {"": None}
    if len(found) > MAX_BANDS:
        raise UnusableError(
            f"it has {len(found)} bands, and the limit is {MAX_BANDS}; choose some with `bands=`"
        )
    short = [str(filter_name(text)) for text in found]
    return dict(
        zip(
            short if len({*short}) == len(short) else [text.replace(",", " ") for text in found],
            found,
            strict=True,
        )
    )


def _unpacked(file: BinaryIO, reading: Reading) -> BinaryIO:
    unpacker = UNPACKERS.get(file.read(2))
    file.seek(0)
    if unpacker is None:
        return file
    with unpacker(file, "rb") as packed:  # type: ignore[operator]
        data = packed.read(SMALL_FILE)
        if not data.startswith(b"SIMPLE"):
            raise UnusableError("it is compressed but is not FITS; unpack it first")
        if len(data) == SMALL_FILE:  # Measure the rest before keeping any of it.
            check_bytes(packed.seek(byte_limit(reading) + 1), reading)
            packed.seek(0)
            data = packed.read()
    return io.BytesIO(data)


def _is_image(hdu: Hdu) -> bool:
    shape = hdu.shape if getattr(hdu, "is_image", False) else ()
    return len(shape) >= 2 and min(shape) > 0 and sum(side > 1 for side in shape) >= 2


def _contents(hdus: Sequence[Hdu]) -> str:
    return ", ".join(
        f"{number} {hdu.name} ({'image' if _is_image(hdu) else 'no image'})"
        for number, hdu in enumerate(hdus[:12])
    )


def _raster(image: Extension, images: Sequence[Extension], reading: Reading) -> Raster:
    hdu, cards = image.hdu, image.cards
    (rows, columns, planes), values = pixel_values(hdu, reading)
    finders = [_finder(one, reading) for role in ("mask", "weight") if (one := _own_map(image, images, role))]
    named = fits_header.band_names(cards, planes)
    sky = Sky.from_header(hdu.header, rows) if hdu.shape[-2:] == (rows, columns) or planes == 1 else None
    # Eight-bit planes are a rendered picture, whose colours come red first.
    is_8_bit = hdu.header["BITPIX"] == 8 and scaling(hdu) == (1, 0)
    if is_8_bit and planes == 4 and named is None and len(reading.bands) != planes:
        return replace(picture_raster(values(ALL, ALL), 255, red_first=True), sky=sky, upwards=True)
    display = is_8_bit and planes == 3
    if display and (named is None or sorted(name[0].lower() for name in named) == ["b", "g", "r"]):
        colours = {colour[0]: colour for colour in COLOUR_BANDS}
        named = tuple(colours[name[0].lower()] for name in named or "rgb")
    bands = named or name_planes(planes, reading.bands)

    def window(rows: slice, columns: slice) -> np.ndarray:
        pixels = values(rows, columns)
        for find in finders:
            pixels = np.where(find(rows, columns, pixels), np.float32("nan"), pixels)
        return pixels

    zero_points, per_angle = fits_header.zero_points(cards, bands), fits_header.is_surface_brightness(cards)
    return Raster(
        (rows, columns),
        bands,
        not display,
        window,
        zero_points,
        sky,
        is_surface_brightness=per_angle,
        unit=cards.text("BUNIT") or "",
        upwards=True,
    )


def _own_map(image: Extension, images: Sequence[Extension], role: str) -> Extension | None:
    """With several detectors or pieces in a file, the nth map of a band belongs to its nth image."""
    if image.role != "science" or len(images) == 1:
        return None
    alike = [one for one in images if one.hdu.shape in (image.hdu.shape, image.hdu.shape[-2:])]
    if image.band and any(one.band for one in alike if one.role == role):
        alike = [one for one in alike if one.band and filter_name(one.band) == filter_name(image.band)]
    maps, peers = (
        [one for one in alike if one.role == role],
        [one for one in alike if one.title == image.title],
    )
    if len(maps) > 1 and len(peers) == 1:
        peers = alike
    return (
        maps[min([one for one in peers if one.role == "science"].index(image), len(maps) - 1)]
        if maps
        else None
    )


def _finder(flags: Extension, reading: Reading) -> Callable[[slice, slice, np.ndarray], np.ndarray]:
    """Finds the unusable pixels of a window by a weight map or a mask."""
    values = pixel_values(flags.hdu, reading)[1]
    if flags.role == "weight":
        return lambda rows, columns, _: ~(values(rows, columns) > 0)
    if (bits := _fatal_bits(flags)) is None:
        return lambda rows, columns, pixels: defects(values(rows, columns), pixels)
    return lambda rows, columns, _: values(rows, columns).astype(np.int64) & bits != 0


def _fatal_bits(mask: Extension) -> int | None:
    """None if nothing says which flags are defects."""
    cards, fatal = mask.cards, []
    for plane in surveys.FATAL_PLANES:
        if (number := cards.number(f"MP_{plane}")) is not None:
            fatal.append(1 << int(number))
        keys = (key for key in mask.hdu.header if key.startswith("MSKN") and cards.text(key) == plane)
        fatal += [int(cards.number(f"MSKM{key[4:]}") or 0) for key in keys]
    if fatal:
        return int(np.bitwise_or.reduce(fatal))
    return fits_header.survey_of(cards).fatal_bits if mask.title.upper() == "DQ" else None
