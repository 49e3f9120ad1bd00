"""Finding positions under any name, and in any unit or frame."""

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

from galindex.catalogues.catalogue import read_catalogue
from galindex.errors import GalindexError

# M87, from the literature in each frame.
ICRS, B1950, GALACTIC = (187.70593, 12.39112), (187.07330, 12.66715), (283.77776, 74.49115)
M87 = pytest.approx(ICRS, abs=3e-4)


@pytest.fixture
def read(tmp_path):
    def entries(*lines, name="t.csv", **options):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        catalogue = read_catalogue(tmp_path / name, **options)
        return catalogue.entries(range(len(catalogue)))

    return entries


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("raMean,decMean", ICRS),
        ("TARGET_RA,TARGET_DEC", ICRS),
        ("coord_ra,coord_dec", ICRS),
        ("i_ra,i_dec", ICRS),
        ("ALPHAWIN_J2000,DELTAWIN_J2000", ICRS),
        ("objRA,objDec", ICRS),
        ("ifura,ifudec", ICRS),
        ("X_WORLD,Y_WORLD", ICRS),
        ("_RA.icrs,_DE.icrs", ICRS),
        ("RA (h),Dec (deg)", (ICRS[0] / 15, ICRS[1])),
        ("ra_rad,dec_rad", np.radians(ICRS)),
        ("RAB1950,DEB1950", B1950),
        ("GLON,GLAT", GALACTIC),
        ("l,b", GALACTIC),
    ],
)
def test_names_that_surveys_use(read, names, values):
    [entry] = read(f"id,pmra,pmdec,ra_err,dec_err,{names}", "a,1,2,3,4,{},{}".format(*values))
    assert (entry.ra, entry.dec) == M87
    assert entry.columns.keys() >= {*names.split(",")}


@pytest.mark.parametrize("names", ["pmra,pmdec", "tile_ra,tile_dec", "L,B", "radius,dedius", "alpha,delta"])
def test_other_pairs_are_no_positions(read, names):
    assert read(f"id,{names}", "a,1,2")[0].ra is None


def test_rival_pairs_need_a_choice(read, caplog):
    lines = "id,sn_ra,sn_dec,host_ra,host_dec", "a,1,2,3,4"
    assert read(*lines)[0].ra is None
    assert "'sn_ra' and 'host_ra'" in caplog.text
    assert read(*lines, ra_column="HOST_RA", dec_column="host_dec")[0][2:4] == (3, 4)
    for options, message in [
        ({"ra_column": "sn_ra"}, "both"),
        ({"ra_column": "x", "dec_column": "y"}, "'x'"),
    ]:
        with pytest.raises(GalindexError, match=message):
            read(*lines, **options)


def test_viziers_row_of_units(read):
    [entry] = read("#RESOURCE=x", "", "id\tRAJ2000\tDEJ2000", " \th\tdeg", "--\t-----\t----", "a\t12.5\t-3")
    assert (entry.ra, entry.dec) == (187.5, -3)


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "parquet", None])
@pytest.mark.parametrize("frame", ["fk4", "galactic", "barycentricmeanecliptic", "icrs"])
def test_a_sky_coord_keeps_its_frame(tmp_path, suffix, frame):
    table = Table({"id": ["a"], "where": SkyCoord([ICRS[0]], [ICRS[1]], unit="deg").transform_to(frame)})
    if suffix:
        table.write(tmp_path / f"t.{suffix}")
    [entry] = read_catalogue(tmp_path / f"t.{suffix}" if suffix else table).entries([0])
    assert (entry.ra, entry.dec) == M87


def test_frames_of_fits_headers_and_votables(tmp_path, read):
    table = Table({"id": ["a"], "ra": B1950[:1], "dec": B1950[1:]}, meta={"EQUINOX": 1950.0})
    table.write(tmp_path / "t.fits")
    assert read_catalogue(tmp_path / "t.fits").entries([0])[0][2:4] == M87
    [entry] = read(
        '<VOTABLE version="1.3"><RESOURCE><COOSYS ID="old" system="eq_FK4" equinox="B1950"/><TABLE>',
        '<FIELD name="id" datatype="char" arraysize="*"/>',
        *(f'<FIELD name="{name}" datatype="double" ref="old"/>' for name in ("ra", "dec")),
        "<DATA><TABLEDATA><TR><TD>a</TD><TD>{}</TD><TD>{}</TD></TR></TABLEDATA></DATA>".format(*B1950),
        "</TABLE></RESOURCE></VOTABLE>",
        name="t.vot",
    )
    assert (entry.ra, entry.dec) == M87


@pytest.mark.parametrize("mark", ["-9999", "-999.0", "-99", "999.99", "1e30"])
def test_a_mark_for_missing_is_no_position(read, mark):
    assert [entry[2:4] for entry in read("id,ra,dec", f"a,{mark},{mark}", "b,1,2")] == [(None, None), (1, 2)]
