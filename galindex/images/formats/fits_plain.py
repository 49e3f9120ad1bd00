"""A quick way into small FITS files of plain images and plain cards. astropy reads every other.

Opening such a file with astropy takes longer than describing the galaxy in it.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

BLOCK, CARD = 2880, 80
TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_COMMENTARY = ("COMMENT ", "HISTORY ", " " * 8)
_VALUE = re.compile(
    r"= +(?:'((?:[^']|'')*)'|([-+]?\d+)|([-+]?(?:\d+\.?\d*|\.\d+)(?:E[-+]?\d+)?)|([TF])) *(?:/.*)?", re.ASCII
)


@dataclass(frozen=True, eq=False)
class PlainHdu:
    """As much of astropy's image HDU as galindex uses."""

    name: str
    header: dict[str, Any]
    shape: tuple[int, ...]
    data: np.ndarray
    is_image = True


def plain_hdus(content: bytes, most: int) -> list[PlainHdu] | None:
    """None unless the whole file is plain."""
    hdus, start = list[PlainHdu](), 0
    try:
        while start < len(content) and len(hdus) < most:
            header, start = _header(content, start)
            if header.get("XTENSION", "IMAGE") != "IMAGE" or header.get("GROUPS") or header.get("PCOUNT"):
                return None
            shape = tuple(header[f"NAXIS{axis}"] for axis in range(header["NAXIS"], 0, -1))
            if min(shape, default=0) < 0:
                return None
            data = np.frombuffer(content, TYPES[header["BITPIX"]], math.prod(shape or [0]), start)
            name = str(header.get("EXTNAME", "" if hdus else "PRIMARY"))
            hdus.append(PlainHdu(name, header, shape, data.reshape(shape or [0])))
            start += data.nbytes + -data.nbytes % BLOCK
    except (ValueError, KeyError, TypeError, OverflowError):
        return None
    return hdus


def _header(content: bytes, start: int) -> tuple[dict[str, Any], int]:
    """The cards, and where the data begin."""
    header: dict[str, Any] = {}
    for end in range(start + CARD, len(content) + 1, CARD):
        card = content[end - CARD : end].decode("ascii")
        if (key := card[:8].rstrip()) == "END":
            return header, end + -end % BLOCK
        if not card.startswith(_COMMENTARY):
            if not (value := _VALUE.fullmatch(card, 8)) or not key.isupper():
                break
            text, whole, real, flag = value.groups()
            parsed = (
                int(whole) if whole else float(real) if real else flag == "T" if flag else _unquoted(text)
            )
            header.setdefault(key, parsed)
    raise ValueError("not a plain header")


def _unquoted(text: str) -> str:
    return text.replace("''", "'").rstrip()
