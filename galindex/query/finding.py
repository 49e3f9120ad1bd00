"""From what a person types to an indexed galaxy: an id however it is spaced, or a position."""

import re

from galindex.errors import GalindexError
from galindex.query import sky
from galindex.store.layout import text_bytes
from galindex.store.reader import Snapshot

LONGEST_TEXT = 1000
_NUMBER = r"\d+(?:\.\d*)?"
_DESIGNATION = re.compile(r"(?:.*J)?(\d\d)(\d\d)(\d\d(?:\.\d*)?)([-+]\d\d)(\d\d)(\d\d(?:\.\d*)?)")
_ANGLE = re.compile(rf"""[-+]?\s*(?:(?:{_NUMBER}|\.\d+)(?![\d.])[\s:hdms°'"′″]*){{1,3}}""")


def find_row(snapshot: Snapshot, text: str) -> int:
    if (row := snapshot.find_id(text := text.strip())) is not None or len(text) > LONGEST_TEXT:
        return snapshot.row_of(text) if row is None else row
    rows = _spelled_alike(snapshot, text)
    if len(rows) == 1:
        return rows[0]
    if position := _position(text):
        return sky.row_at(snapshot, *position, sky.MATCH_ARCSEC)
    if rows:
        raise GalindexError(f"{text!r} could be {' or '.join(map(repr, snapshot.ids(rows[:3])))}; type one")
    return snapshot.row_of(text)


def _spelled_alike(snapshot: Snapshot, text: str) -> list[int]:
    """Whatever the case, the spaces and the leading zeros: `ic 495` is `IC0495`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = re.findall(r"[0-9]+|[^\s_]", _with_plain_signs(text))
    pattern = r"[\s_]*".join(
        f"0*{part.lstrip('0') or 0}"
        if part.isascii() and part.isdigit()
        else "".join(rf"\x{byte:02x}" for byte in text_bytes(part))
        for part in parts
    )
    ids = pa.array(snapshot.column("id"))
    return (
        pc.indices_nonzero(pc.match_substring_regex(ids, f"^{pattern}$", ignore_case=True)).to_pylist()
        if parts
        else []
    )


def _position(text: str) -> tuple[str, str] | None:
    text = re.sub(r"(?i)\b(?:ra|dec)\b[\s=:]*", " ", _with_plain_signs(text)).strip()
    if found := _DESIGNATION.fullmatch(text):
        return ":".join(found.groups()[:3]), ":".join(found.groups()[3:])
    words = text.split()
    halves = " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
    for pair in (
        re.split("[,;]", text),
        re.split(r"(?<=.)(?=[-+])", text),
        halves if len(words) % 2 == 0 else (),
    ):
        if len(pair) == 2 and all(_ANGLE.fullmatch(part.strip()) for part in pair):
            return pair[0], pair[1]
    return None


def _with_plain_signs(text: str) -> str:
    return (
        re.sub("[‐-―−]", "-", text).replace("º", "°").replace("’", "'").replace("”", '"').replace("''", '"')
    )
