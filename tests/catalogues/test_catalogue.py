import csv
import io
import json

import numpy as np
import pyarrow as pa
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from galindex.catalogues.catalogue import Entry, read_catalogue
from galindex.errors import GalindexError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalogue") / "table.csv"

    def read(text, **options):
        path.write_bytes(text.encode())
        return read_catalogue(path, **options)

    return read


def entries(catalogue):
    return catalogue.entries(range(len(catalogue)))


def labels(catalogue):
    return [entry.label for entry in entries(catalogue)]


def test_ids_stay_text(read):
    catalogue = read("id\n007\n1237648720693755918\n 1_000 \n12e3\nNA\nNGC 1\ne\u0301\n")
    assert catalogue.ids == ["007", "1237648720693755918", "1_000", "12e3", "NA", "NGC 1", "é"]
    assert (catalogue.has_labels, catalogue.files) == (False, None)


def test_entries_come_in_the_order_asked(read):
    catalogue = read("id,z\na,1\nb,2\nc,3\n")
    assert [entry.id for entry in catalogue.entries([2, 0, 2])] == ["c", "a", "c"]
    assert catalogue.entries([]) == []


def test_file_column_serves_for_ids(read):
    catalogue = read("Filename,label\nnight 1/NGC.1.JPG,a\nC:\\data\\b.fits.gz,b\n")
    assert catalogue.ids == ["NGC.1", "b"]
    assert catalogue.files == ["night 1/NGC.1.JPG", "C:\\data\\b.fits.gz"]


def test_id_column_outranks_the_file_column(read):
    catalogue = read("id,path\na,1.jpg\nb,\n")
    assert (catalogue.ids, catalogue.files) == (["a", "b"], ["1.jpg", ""])


def test_whole_float_ids_lose_their_point(read):
    assert read("id\n1.0\n20.0\n").ids == read_catalogue(pa.table({"id": [1.0, 20.0]})).ids == ["1", "20"]


@pytest.mark.parametrize("ids", [np.float64([1237648720693755918]), np.float32([20_000_001]), [1.5]])
def test_float_ids_that_lost_digits_are_refused(ids):
    with pytest.raises(GalindexError, match="row 1 of column 'id' was stored as a floating-point"):
        read_catalogue(pa.table({"id": ids}))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,objid\na,b\n", {}, "no column 'id'.*`id_column=`: 'name', 'objid'"),
        ("id,type\na,b\n", {"label_column": "label"}, "no column 'label'.*`label_column=`: 'id', 'type'"),
        ("id,label\na,x\n1.23E+18,y\n", {}, r"1.23E\+18 in row 2"),
        ("id,label\na,x\nb,x\na,y\n", {}, "'a' has two labels, 'x' in row 1 and 'y' in row 3"),
        ("id,label\na,x\n,y\n", {}, "row 2 has nothing in column 'id'"),
        ("id,label,label\na,x,y\n", {}, "2 columns called 'label'"),
        ("id,label\n", {}, "no rows"),
        ("id,label\na,1\nb,Sb\n", {"classes": {"late": (0, 9)}}, "row 2 has 'Sb'.*needs numbers"),
        ("id,ra,dec\na,1,2\nb,1,91\n", {}, "row 2 has '91' in column 'dec'"),
        ("id,ra,dec\na,25:00:00,2\n", {}, "row 1 has '25:00:00' in column 'ra'"),
        ("id,ra,dec\na,12:61:00,2\n", {}, "row 1 has '12:61:00'"),
        ("id,ra,dec\na,north,2\n", {}, "row 1 has 'north'"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, text, options, message):
    with pytest.raises(GalindexError, match=f"table.csv: .*{message}"):
        read(text, **options)


def test_a_repeated_id_keeps_its_rows_and_has_one_label(read):
    assert labels(read("id,label\na,\na,Spiral\nb,\na,spiral\n")) == ["spiral", "spiral", None, "spiral"]


def test_spellings_of_labels(read):
    written = ["1", "1.0", " SBB ", "", "NaN", "NA", "null", "--"]
    catalogue = read("id,label\n" + "".join(f"{n},{label}\n" for n, label in enumerate(written)))
    assert labels(catalogue) == ["1", "1", "SBb", *[None] * 5]


def test_classes_are_inclusive_ranges_and_the_first_wins(read):
    classes = {"early": (-6, 0), "late": (0, 9)}
    catalogue = read("id,T\na,-6\nb,0\nc,9\nd,9.5\ne,\n", label_column="t", classes=classes)
    assert labels(catalogue) == ["early", "early", "late", None, None]
    assert entries(catalogue)[0].columns == {"T": -6}


def test_a_class_may_be_given_by_its_name_but_a_number_goes_by_the_ranges(read):
    classes = {"Early": (-6, 0), "late": (1, 9), "5": (10, 10)}
    catalogue = read("id,label\na,EARLY\nb,late\nc,5\nd,\ne,10\n", classes=classes)
    assert labels(catalogue) == ["Early", "late", "late", None, "5"]


def test_other_columns_keep_their_values(read):
    catalogue = read(
        "id, z ,n,pgc,objid,barred,Type,rank\n"
        "a,0.5,3,0212,9007199254740993,True,x,1\n"
        "b,inf,,213,5,false,NaN,2\n"
    )
    first = {"z": 0.5, "n": 3, "pgc": "0212", "objid": "9007199254740993", "barred": True}
    assert json.dumps([entry.columns for entry in entries(catalogue)]) == json.dumps(
        [
            first | {"Type_catalogue": "x", "rank_catalogue": 1},
            {"pgc": "213", "objid": "5", "barred": False, "rank_catalogue": 2},
        ]
    )


def test_a_word_far_down_stays_a_word_among_numbers():
    catalogue = read_catalogue(pa.table({"id": range(2001), "z": ["1"] * 2000 + ["unsure"]}))
    assert [entry.columns["z"] for entry in catalogue.entries([0, 2000])] == [1, "unsure"]


def test_chosen_columns_displace_the_default_ones(read):
    catalogue = read("id,name,label,type\n1,a,x,y\n", id_column="NAME", label_column="type")
    others = {"id_catalogue": 1, "label_catalogue": "x", "type_catalogue": "y"}
    assert entries(catalogue) == [Entry("a", "y", None, None, others)]


@pytest.mark.parametrize("header", ["RA,Dec", "RAJ2000,DEJ2000", "ra_deg,dec_deg", "ALPHA_J2000,DELTA_J2000"])
@pytest.mark.parametrize(
    "position",
    [
        "187.5,-0.5",
        "12:30:00,-00:30:00",
        "12 30 00.0,−00 30 00",
        "12h30m00s,-0d30m",
        "187d30m,-0:30",
        "-172.5,-.5",
    ],
)
def test_positions_are_degrees(read, header, position):
    assert read(f"id,{header}\na,{position}\nb,,\nc,1,\n").positions() == [("a", 187.5, -0.5)]


def test_positions_need_both_columns(read):
    with pytest.raises(GalindexError, match="no sky positions"):
        read("id,ra\na,1\n").positions()


def test_units_are_honoured():
    table = Table({"id": ["a"], "ra": [12.5] * units.hourangle, "dec": [-np.pi / 4] * units.rad})
    assert read_catalogue(table).positions() == [("a", pytest.approx(187.5), pytest.approx(-45))]
    table["dec"].unit = "m"
    with pytest.raises(GalindexError, match="'dec' has the unit 'm'"):
        read_catalogue(table)


def test_astropy_table_with_coordinates_and_arrays():
    table = Table({"id": [7], "sky": SkyCoord([10], [20], unit="deg"), "mag": np.float32([[17.1, np.nan]])})
    table["spectrum"] = np.ones((1, 100))
    assert entries(read_catalogue(table)) == [Entry("7", None, 10, 20, {"mag_1": 17.1})]


def test_arrow_table_with_unusual_types():
    columns = {
        "id": ["a", "b"],
        "label": pa.array(["Spiral", None]).dictionary_encode(),
        "seen": np.array(["2024-01-31", "NaT"], "datetime64[D]"),
        "flux": [None, [1, 2]],
        "blob": [b"\xff", b""],
        "nothing": [None, None],
    }
    assert entries(read_catalogue(pa.table(columns))) == [
        Entry("a", "Spiral", None, None, {"seen": "2024-01-31"}),
        Entry("b", None, None, None, {"flux_1": 1, "flux_2": 2}),
    ]


@given(st.floats(0, 359.9), st.floats(-90, 90))
def test_sexagesimal_agrees_with_astropy(ra, dec):
    written = SkyCoord(ra, dec, unit="deg").to_string("hmsdms", sep=":", precision=4).split()
    catalogue = read_catalogue(pa.table({"id": ["a"], "ra": written[:1], "dec": written[1:]}))
    assert catalogue.positions()[0][1:] == pytest.approx((ra, dec), abs=1e-6)


@given(
    st.dictionaries(
        st.from_regex(r'[a0é][a0 ,;"_|]{0,5}[a0]', fullmatch=True),
        st.floats(-1e9, 1e9),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(read, values, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "z"), *values.items()])
    assert {entry.id: entry.columns["z"] for entry in entries(read(text.getvalue()))} == values


@given(st.text('id,label;\t"# \n\r1.e-'))
def test_any_text_is_read_or_refused(read, text):
    try:
        json.dumps(entries(read(f"id,label,z\n{text}")), allow_nan=False)
    except GalindexError as error:
        assert "table.csv" in str(error)


def test_efigi_as_published(real_data):
    path = real_data / "efigi" / "EFIGI_attributes.txt"
    catalogue = read_catalogue(path, id_column="PGCname", label_column="T")
    first = catalogue.entries([0])[0]
    assert (len(catalogue), first.id, first.label, len(first.columns)) == (4458, "PGC0000212", "1", 51)


def test_hubble_types_of_openngc_keep_their_spelling(real_data):
    catalogue = read_catalogue(real_data / "ngc" / "labels.csv", label_column="hubble")
    assert all(entry.label == entry.columns["hubble"] for entry in entries(catalogue))
    assert catalogue.positions()[0] == ("IC0495", pytest.approx(122.080917), pytest.approx(9.013889))
