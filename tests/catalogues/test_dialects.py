"""Text tables as programs, journals and spreadsheets write them."""

import pytest

from galindex.catalogues.catalogue import read_catalogue
from galindex.errors import GalindexError

SEXTRACTOR = """\
#   1 NUMBER          Running object number
#   2 MAG_APER        Fixed aperture magnitude vector   [mag]
#   4 ALPHA_J2000     Right ascension of barycenter     [deg]
#   5 DELTA_J2000     Declination of barycenter         [deg]
         7  20.1  19.5 187.5000000  -0.5000000
"""
IPAC = """\
\\fixlen = T
\\ a comment
| NUMBER|   name|    ra|   dec|
|    int|   char|double|double|
|       |       |   deg|   deg|
|   null|   null|  null|  null|
       7   NGC 1  187.5   -0.5
"""
RULE = "-" * 80
BYTES = f"""\
Byte-by-byte Description of file: t.dat
{RULE}
   Bytes Format Units  Label  Explanations
{RULE}
   1-  2 I2     ---    NUMBER Identifier
   4-  5 I2     h      RAh    Hour of right ascension
   7-  8 I2     min    RAm    Minute
  10- 13 F4.1   s      RAs    Second
      15 A1     ---    DE-    Sign of the declination
  16- 17 I2     deg    DEd    Degree
  19- 20 I2     arcmin DEm    Arcminute
  22- 23 I2     arcsec DEs    Arcsecond
{RULE}
"""
ROW = " 7 12 30 00.0 -00 30 00\n"


@pytest.fixture
def read(tmp_path):
    def entries(text, encoding="utf-8", **options):
        (tmp_path / "t.dat").write_bytes(text.encode(encoding))
        catalogue = read_catalogue(tmp_path / "t.dat", **options)
        return catalogue.entries(range(len(catalogue)))

    return entries


@pytest.mark.parametrize(
    "text", [SEXTRACTOR, IPAC, f"Title: A\nAuthors: B\nTable: C\n{'=' * 80}\n{BYTES}{ROW}"]
)
def test_astronomers_formats(read, text):
    assert [entry[:4] for entry in read(text, id_column="NUMBER")] == [("7", None, 187.5, -0.5)]


def test_a_journals_table_may_say_that_it_is_in_b1950(read, tmp_path):
    (tmp_path / "ReadMe").write_text(BYTES.replace("right ascension", "right ascension (B1950)"))
    assert read(ROW, id_column="NUMBER")[0][2:4] == pytest.approx((188.141, -0.776), abs=2e-3)


def test_a_cds_file_with_its_readme(read, tmp_path):
    (tmp_path / "ReadMe").write_text(BYTES)
    assert [entry[:4] for entry in read(ROW, id_column="NUMBER")] == [("7", None, 187.5, -0.5)]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-8-sig"])
def test_excels_encodings(read, encoding):
    rows = "a\tx\r\n" * 20_000
    assert read(f"id\tlabel\r\n{rows}Mayall’s\tirrégulière\r\n", encoding)[-1][:2] == (
        "Mayall’s",
        "irrégulière",
    )


def test_lone_quotes_swallow_no_row(read):
    entries = read('id,note,label\na,",x\nb,"one, two\nthree",y\nc,",z\n')
    assert [(entry.id, entry.columns["note"]) for entry in entries] == [
        ("a", '"'),
        ("b", "one, two\nthree"),
        ("c", '"'),
    ]
    with pytest.raises(GalindexError, match="swallow"):
        read('id,note,label\na,"big,x\nb,small,y\nc,3",z\n')


def test_comments_among_the_rows(read):
    text = 'id,note\na,x\n# second night, cloudy\n#b,y\nc,"see\n# 4"\n#5,z\n'
    assert [(entry.id, entry.columns["note"]) for entry in read(text)] == [
        ("a", "x"),
        ("c", "see\n# 4"),
        ("#5", "z"),
    ]


def test_decimal_commas_between_tabs(read):
    [entry] = read("id\tra\tdec\tz\tnote\na\t150,123\t2\t0,05\tred, round\n")
    assert entry[2:] == (150.123, 2, {"z": 0.05, "note": "red, round"})
    assert [entry.columns["n"] for entry in read("id\tn\na\t1,234\nb\t12\nc\t13\n")] == ["1,234", "12", "13"]


def test_an_id_column_of_paths_gives_the_files_names(read):
    assert [entry.id for entry in read("n,cut\n1,a/s0.fits\n2,b\\s1.fits.gz\n", id_column="cut")] == [
        "s0",
        "s1",
    ]
    assert [entry.id for entry in read("id\nJ/12\nJ/13\n")] == ["J/12", "J/13"]
