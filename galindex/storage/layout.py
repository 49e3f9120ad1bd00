"""What an index holds on disk. `docs/index-format.md` describes the same in prose."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_digest, xxh3_64_intdigest, xxh3_128_digest

from galindex.errors import DamagedIndexError

FORMAT_VERSION = 1
STORE_FOLDER = "store"
VECTOR_FOLDER = "vectors"
WRITER_LOCK = "writer.lock"
WORK_LIST = "work-list"

# Each table exists twice. A build fills the spare slot while searches go on in the published one.
SLOTS = ("a", "b")
TABLES = ("records", "descriptors", "previews", "ids", "places", "columns", "skipped", "blobs")
META_TABLE = "meta"
FORMAT_KEY = b"format"
PUBLISHED = b"published"
DRAFT = b"draft"

MODEL_BLOB = b"model"
REMOVED_BLOB = b"removed"
SOURCE_PREFIX = b"source "

# Every commit rewrites the count of each class, and scores are kept for each pair of classes.
MAX_CLASSES = 1000
TOO_MANY_CLASSES = (
    f"more than {MAX_CLASSES:,} classes. Choose a column of types with --label-column, or turn numbers into "
    "types with `classes` in a config"
)


class Record(NamedTuple):
    """One galaxy, apart from its descriptor and preview. Stored as a JSON array in this order."""

    id: str
    label: str | None = None
    ra: float | None = None
    dec: float | None = None
    columns: dict[str, Any] | None = None
    run: int = 0  # which build or ingest added it
    path: str = ""
    stamp: str = ""
    part: dict[str, Any] | None = None
    place: str = ""
    content: str = ""  # hash of the decoded pixels
    kind: str = ""
    radius: float | None = None
    snr: float | None = None
    flags: str = ""
    # What the file itself says, to tell it from what a table said.
    own_label: str | None = None
    own_ra: float | None = None
    own_dec: float | None = None

    def encode(self) -> bytes:
        return orjson.dumps(self[:] if self.path else self[:6])  # a user's own vector has no image

    def filterable(self) -> dict[str, Any]:
        """Every value that a filter can name."""
        return {
            "id": self.id,
            "label": self.label,
            "ra": self.ra,
            "dec": self.dec,
            "ingest_run": self.run,
            "cutout_radius": self.radius,
            "cutout_snr": self.snr,
            "cutout_flags": self.flags or None,
            **(self.columns or {}),
        }


@dataclass
class VectorFiles:
    """The two append-only files that are searched, and their running CRC-32s."""

    name: str
    widths: dict[str, int]
    checksums: dict[str, int]


@dataclass
class Manifest:
    """The state of one slot, committed in the same transaction as the rows it counts."""

    slot: str
    families: list[str]
    features: list[str]
    purpose: str = ""  # tells whether a later build may resume this draft
    rows: int = 0  # row numbers handed out, those of removed galaxies included
    count: int = 0
    run: int = 0  # the last one that added a row
    classes: dict[str, int] = field(default_factory=dict)
    kinds: dict[str, int] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    checksums: dict[str, int] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)
    vectors: VectorFiles | None = None

    @property
    def labelled(self) -> int:
        return sum(self.classes.values())

    @property
    def searched_files(self) -> VectorFiles:
        """Those of a published slot; a draft has none."""
        assert self.vectors is not None
        return self.vectors

    def encode(self) -> bytes:
        text = orjson.dumps(dataclasses.asdict(self))
        return xxh3_64_digest(text) + text

    @classmethod
    def decode(cls, stored: bytes) -> "Manifest":
        checksum, text = stored[:8], stored[8:]
        if xxh3_64_digest(text) != checksum:
            raise DamagedIndexError("the index's manifest has been altered; restore the index from a copy")
        values = orjson.loads(text)
        return cls(**values | {"vectors": values["vectors"] and VectorFiles(**values["vectors"])})


def row_key(row: int) -> bytes:
    return int(row).to_bytes(5, "big")


def key_row(key: bytes) -> int:
    return int.from_bytes(key, "big")


def text_bytes(text: str) -> bytes:
    """UTF-8, even for a file name that is not."""
    return text.encode(errors="backslashreplace")


def text_key(text: str) -> bytes:
    """A key for text of any length; LMDB's own keys stop at 511 bytes."""
    return xxh3_128_digest(text_bytes(text))


def source_key(source: str) -> bytes:
    return SOURCE_PREFIX + text_key(source)


def id_key(galaxy_id: str) -> bytes:
    """Short ids are their own key, so that a sorted catalogue fills the tree in order."""
    key = text_bytes(galaxy_id)
    return key if 0 < len(key) <= 400 else b"\xff" + text_key(galaxy_id)


def entry_checksum(key: bytes, value: bytes) -> int:
    """A table's checksum is the XOR of this over its entries, so a write updates it without a rescan."""
    return xxh3_64_intdigest(value, xxh3_64_intdigest(key))
