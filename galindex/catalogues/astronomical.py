"""The text tables that astronomers' programs and journals write, which astropy reads."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from galindex.catalogues.delimited import first_lines

if TYPE_CHECKING:
    from astropy.table import Table

_BEGINNINGS = {
    "sextractor": re.compile(r"# +1 [A-Z].*\n(?:# +\d+ \w.*\n)* *[-+]?\d[^,;\n]*$", re.MULTILINE),
    "ipac": re.compile(r"(?:\\.*\n|[ \t]*\n)*+(?:\|.*\|[ \t]*\n){1,4}\n*[^|\n]+$", re.MULTILINE),
    "mrt": re.compile(r"(?:.*\n)*?Byte-by-byte Description of file", re.IGNORECASE),
}


def read_astronomical(text: str, path: Path) -> "Table | None":
    """None for any other text. A CDS data file is described by the ReadMe beside it."""
    head, readme = "\n".join(first_lines(text)), path.absolute().with_name("ReadMe")
    format = next((name for name, beginning in _BEGINNINGS.items() if beginning.match(head)), None)
    described = (
        rf"(?m)^Byte-by-byte Description of file:.*\b{re.escape(path.name.removesuffix('.gz'))}".encode()
    )
    if not format and not (readme.is_file() and re.search(described, readme.read_bytes())):
        return None
    from astropy.io import ascii

    if format:  # as lines, because astropy may take a string for an address to fetch
        return ascii.read(text.rstrip().split("\n"), format=format, guess=False)
    reader = ascii.get_reader(ascii.Cds, readme=str(readme))
    reader.data.table_name = path.name.removesuffix(".gz")
    return reader.read(text.rstrip().split("\n"))
