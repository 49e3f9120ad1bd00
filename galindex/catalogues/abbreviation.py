"""Text in an array of fixed width, where one long value must not widen all the others."""

from xxhash import xxh3_64_hexdigest

LONGEST = 128  # bytes
_MARK = b"\x7f"


def abbreviated(text: bytes) -> bytes:
    """Long UTF-8 as its start and its hash, which is equal for equal text and sorts by that start."""
    if len(text) <= LONGEST:
        return text
    digest = _MARK + xxh3_64_hexdigest(text).encode()
    return text[: LONGEST - len(digest)].decode(errors="ignore").encode() + digest


def is_abbreviated(text: bytes) -> bool:
    return _MARK in text
