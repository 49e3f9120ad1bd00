"""The exact address for each service, and the options that shape it. Nothing here is sent."""

import re
from pathlib import Path

import pytest
from astropy.table import Table

from galindex import GalindexError
from galindex.catalogues.catalogue import read_catalogue
from galindex.fetching.framing import Framing
from galindex.fetching.services import service_for

LEGACY = "https://www.legacysurvey.org/viewer/cutout"
HIPS = "https://alasky.cds.unistra.fr/hips-image-services/hips2fits?hips=CDS%2FP%2F"
PLACE = "ra=150.125&dec=-0.00001"


def address(survey=None, url=None, **options):
    framing = Framing(service_for(survey, url), **options)
    return framing.service.address(framing.box(150.125, -1e-5), fits=framing.fits)


@pytest.mark.parametrize(
    ("survey", "options", "expected"),
    [
        ("legacy", {}, f"{LEGACY}.jpg?{PLACE}&layer=ls-dr9&pixscale=0.262&size=229"),
        ("Legacy", {"fits": True, "fov": 256}, f"{LEGACY}.fits?{PLACE}&layer=ls-dr9&pixscale=0.5&size=512"),
        ("legacy:hsc-dr3", {"fov": 16.8}, f"{LEGACY}.jpg?{PLACE}&layer=hsc-dr3&pixscale=0.168&size=100"),
        (
            "SDSS",
            {"fov": 16},
            f"https://skyserver.sdss.org/dr18/SkyServerWS/ImgCutout/getjpeg?{PLACE}&scale=0.25&width=64&height=64",
        ),
        (
            "Pan-STARRS",
            {"fov": 36},
            f"{HIPS}PanSTARRS%2FDR1%2Fcolor-z-zg-g&{PLACE}&fov=0.01&width=144&height=144&projection=TAN&format=jpg",
        ),
        (
            "dss",
            {"fov": 360, "fits": True},
            f"{HIPS}DSS2%2Fred&{PLACE}&fov=0.1&width=360&height=360&projection=TAN&format=fits",
        ),
        (
            "CDS/P/a&b",
            {"fov": 72, "pixels": 100},
            f"{HIPS}a%26b&{PLACE}&fov=0.02&width=100&height=100&projection=TAN&format=jpg",
        ),
    ],
)
def test_each_service_is_asked_as_its_contract_says(survey, options, expected):
    assert address(survey, **options) == expected


def test_a_template_gets_every_field_and_keeps_other_braces():
    url = 'http://127.0.0.1/{ra:.2f}/{dec}?a={fov},{fov_arcmin},{fov_deg},{pixels},{scale}&w={"k":1}'
    assert (
        address(url=url, fov=90, pixels=180)
        == 'http://127.0.0.1/150.12/-0.00001?a=90,1.5,0.025,180,0.5&w={"k":1}'
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either `survey=` or `url=`"),
        ({"survey": "legacy", "url": "http://127.0.0.1/{ra}/{dec}"}, "either"),
        ({"survey": "DSS2"}, "no survey 'DSS2'"),
        ({"survey": "sdss", "fits": True}, "legacy:sdss"),
        ({"survey": "sdss", "pixels": 32}, "from 64 to 2048"),
        ({"survey": "sdss", "fov": 5, "pixels": 512}, "outside 0.015 to 60"),
        ({"survey": "legacy", "pixels": 3001}, "to 3000"),
        ({"survey": "legacy", "fov": float("nan")}, "fov is nan"),
        ({"survey": "legacy", "size_factor": 3}, "needs `size_column=`"),
        ({"url": "http://127.0.0.1/{ra}"}, "both {ra} and {dec}"),
        ({"url": "http://127.0.0.1/{ra}/{dec}/{id}"}, "the field {id}"),
        ({"url": "file:///{ra}/{dec}"}, "must start with http"),
        ({"url": "http://127.0.0.1/{ra}/{dec}", "fov": 30}, "`fov=` needs a field"),
        ({"url": "http://127.0.0.1/{ra}/{dec}/{fov_deg:.1f}"}, "rounds {fov_deg:.1f} to 0"),
        ({"url": "http://127.0.0.1/{ra}/{dec}/{scale:+.0f}"}, "rounds {scale:+.0f} to 0"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(options, cause):
    with pytest.raises(GalindexError, match=re.escape(cause)):
        address(**options)


def test_only_a_size_may_not_round_to_nothing():
    url = "http://127.0.0.1/{ra:.0f}/{dec:.0f}/{fov_deg:.1f}"
    assert address(url=url, fov=360) == "http://127.0.0.1/150/-0/0.1"
    by_row = Framing(service_for(None, url), size_column="size")
    assert by_row.fault_of(by_row.box(0, 0, 360)) is None
    assert "more decimals" in by_row.fault_of(by_row.box(0, 0, 60))


def fields(name, sizes, unit=None, **options):
    table = Table({"id": ["a", "b"], name: sizes}, units={name: unit} if unit else None)
    framing = Framing(service_for("legacy", None), size_column=name.upper(), **options)
    return framing.fields_of_view(read_catalogue(table)).tolist()


def test_sizes_are_read_in_their_own_unit():
    assert fields("size", [10.0, 20]) == [20, 40]
    assert fields("maj_arcmin", [0.5, 1]) == fields("size", [0.5, 1], "arcmin") == [60, 120]
    assert fields("distance", [0.5, 1], size_unit="arcmin", size_factor=3) == [90, 180]
    assert str(fields("size", [-999.0, 20])) == "[nan, 40.0]"


@pytest.mark.parametrize(
    ("name", "unit"), [("size", None), ("size", "pix"), ("size", "0.1 arcmin"), ("log_arcmin", None)]
)
def test_sizes_in_a_doubtful_unit_are_refused(name, unit):
    with pytest.raises(GalindexError, match=r"give `size_unit=`|logarithms"):
        fields(name, [0.5, 1.2], unit)


def test_only_fetching_imports_an_http_client():
    root = Path(__file__).parents[2] / "galindex"
    pattern = re.compile(
        r"^\s*(?:import|from) (?:requests|urllib3|urllib\.request|http\.client|httpx)\b", re.MULTILINE
    )
    found = [
        file.relative_to(root).as_posix() for file in root.rglob("*.py") if pattern.search(file.read_text())
    ]
    assert found == ["fetching/client.py"]
