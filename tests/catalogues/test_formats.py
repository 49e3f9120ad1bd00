import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table

from galindex.catalogues import limits
from galindex.catalogues.catalogue import Entry, read_catalogue
from galindex.errors import GalindexError

CLEAN = "id,label,ra,dec,z\n7,edge-on spiral,187.5,-0.5,0.1\n1237648720693755918,SBb,15,2,\n"
EXPECTED = [
    Entry("7", "edge-on spiral", 187.5, -0.5, {"z": 0.1}),
    Entry("1237648720693755918", "SBb", 15, 2, {}),
]
HEADER, FIRST, SECOND = CLEAN.splitlines()
ALIGNED = '  7   "edge-on spiral"\t187.5 -0.5 0.1\n# a remark\n\n1237648720693755918 SBb 15 2 ""  \n'
TEXT_FORMS = {
    "clean": CLEAN,
    "byte-order mark": f"\ufeff{CLEAN}",
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "title": f"The id of each galaxy\n\n{CLEAN}",
    "spreadsheet title": f"Galaxies,,,,\n,,,,\n{CLEAN},,,,\n",
    "comments": f'# id, "label\n# more\n{CLEAN}# the end\n',
    "empty rows": f"\n{HEADER}\n\n{FIRST}\n  \n,,,,\n{SECOND}",
    "other case": f" ID ,Label,RA,Dec,z\n{FIRST.upper()}\n{SECOND.lower()}\n",
    "padded quotes": CLEAN.replace(",", ", ").replace("edge-on spiral", '"edge-on spiral"'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "aligned": f"# Notes\n# id  the name\n#\nid  label ra dec   z\n{ALIGNED}",
    "commented header": f"# Notes\n# id label ra dec z\n{ALIGNED}",
    "vizier": f"#RESOURCE\n\n{HEADER}\n , ,deg,deg, \n---,---,---,---,-\n{FIRST}\n{SECOND}\n".replace(
        ",", "\t"
    ),
}


def entries(path):
    catalogue = read_catalogue(path)
    return catalogue.entries(range(len(catalogue)))


def write_typed(path):
    table = Table({"id": [7, 1237648720693755918], "label": ["edge-on spiral", "SBb"]})
    table["ra"] = MaskedColumn([12.5, 1], unit="h")
    table["dec"] = MaskedColumn([-0.5, 2], unit="deg")
    table["z"] = MaskedColumn(np.float32([0.1, 0]), mask=[False, True])
    if path.suffix == ".parquet":
        columns = {name: pa.array(table[name].data) for name in table.colnames} | {"ra": [187.5, 15]}
        pyarrow.parquet.write_table(pa.table(columns), path)
    else:
        table.write(path, format={".vot": "votable", ".ecsv": "ascii.ecsv", ".fits": "fits"}[path.suffix])
    return path


@pytest.mark.parametrize("form", TEXT_FORMS)
@pytest.mark.parametrize(("name", "pack"), [("table.txt", bytes), ("table.CSV.GZ", gzip.compress)])
def test_text_forms_read_like_the_clean_file(tmp_path, form, name, pack):
    (tmp_path / name).write_bytes(pack(TEXT_FORMS[form].encode()))
    assert entries(tmp_path / name) == EXPECTED


@pytest.mark.parametrize("suffix", [".ecsv", ".fits", ".vot", ".parquet"])
def test_typed_formats_read_like_the_clean_file(tmp_path, suffix):
    path = write_typed(tmp_path / f"table{suffix}")
    packed = tmp_path / f"table{suffix.upper()}.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert entries(path) == entries(packed) == EXPECTED


@pytest.mark.parametrize(("suffix", "kept"), [(".fits", 5770), (".vot", -60), (".parquet", -60)])
def test_truncated_files_are_refused(tmp_path, suffix, kept):
    path = write_typed(tmp_path / f"table{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(GalindexError, match="Check that it is complete"):
        read_catalogue(path)


REFUSED = {
    "empty.csv": (b"", "it is empty"),
    "utf16-with-no-mark.csv": (CLEAN.encode("utf-16-le"), "not text in a known encoding"),
    "ragged.csv": (b"id,label\na,x\nb,x,y\nc,x\n", "'b,x,y' has 3 cells, but the header has 2"),
    "quote.csv": (b'id,label\na,x\nb,"y\nc,x\n', "quote before 'y' is never closed"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-10], "Check that it is complete"),
    "wide.csv": (b"id" + b",a" * 5000 + b"\n", "5,001 columns"),
    "bomb.csv.gz": (gzip.compress(b"0" * 2**20) * 4096, "expands more than"),
    "linked.vot": (b'<VOTABLE><TABLE><DATA><FITS><STREAM href="rows.fits"/>', "stored elsewhere"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(tmp_path, name):
    content, message = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GalindexError, match=f"{name}: .*{message}"):
        read_catalogue(tmp_path / name)


def test_a_missing_file_and_an_image_are_refused(tmp_path):
    with pytest.raises(GalindexError, match=r"image\.fits: it cannot be opened"):
        read_catalogue(tmp_path / "image.fits")
    fits.writeto(tmp_path / "image.fits", np.zeros((2, 2)))
    with pytest.raises(GalindexError, match="holds no table"):
        read_catalogue(tmp_path / "image.fits")


def test_parquet_is_measured_by_its_decoded_size(tmp_path, monkeypatch):
    pyarrow.parquet.write_table(pa.table({"id": np.zeros(100_000, int)}), tmp_path / "small.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(GalindexError, match="more than the limit"):
        read_catalogue(tmp_path / "small.parquet")
