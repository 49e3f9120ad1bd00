"""What an index holds on disk. `docs/index-format.md` describes the same in prose."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_digest, xxh3_64_intdigest, xxh3_128_digest

from galindex.catalogues.names import LabelChoices
from galindex.catalogues.own_columns import CUTOUT_COLUMNS, PREFIX, TRAIT_COLUMNS
from galindex.errors import DamagedIndexError
from galindex.features.description import Description
from galindex.features.pipeline import Pipeline
from galindex.images.index_folders import NEXT_STORE, STORE_FOLDER
from galindex.images.source import aim_of

FORMAT_VERSION = 2
SCRAP_FOLDER = ".scrap"  # while a store is being replaced by a smaller one
VECTOR_FOLDER = "vectors"
ARRAY_FOLDER = "arrays"
HUNT_FILE = "hunts.sqlite"
WRITER_LOCK = "writer.lock"
WORK_LIST = "work-list"
OWN_PARTS = (STORE_FOLDER, NEXT_STORE, SCRAP_FOLDER, VECTOR_FOLDER, ARRAY_FOLDER, HUNT_FILE)

# Each table exists twice. A build fills the spare slot while searches go on in the published one.
SLOTS = ("a", "b")
TABLES = ("records", "descriptors", "previews", "ids", "places", "columns", "skipped", "blobs")
META_TABLE = "meta"
FORMAT_KEY = b"format"
PUBLISHED = b"published"
DRAFT = b"draft"

MODEL_BLOB = b"model"
REMOVED_BLOB = b"removed"
SOURCE_PREFIX, FIELD_PREFIX = b"source ", b"field "
REMOVED_ID_PREFIX, REMOVED_LOCATION_PREFIX = b"removed id ", b"removed at "

# Every commit rewrites the count of each class, and scores are kept for each pair of classes.
MAX_CLASSES = 1000
TOO_MANY_CLASSES = (
    f"more than {MAX_CLASSES:,} classes. Choose a column of types with `label_column=`, or turn numbers "
    "into types with `classes` in a config"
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
    signature: str = ""
    part: dict[str, Any] | None = None
    location: str = ""  # empty once another galaxy has taken the file
    content: str = ""  # hash of the decoded pixels
    kind: str = ""
    radius: float | None = None
    snr: float | None = None
    flags: str = ""
    # What the file or its folder says, to tell it from what a table said.
    own_label: str | None = None
    own_ra: float | None = None
    own_dec: float | None = None
    label_source: int | None = None  # a position in the manifest's `authorities`
    overruled: dict[str, list[Any]] | None = None  # see `indexing/corrections.py`
    former_id: str | None = None  # the file's name, which still finds a galaxy that a table has named
    measured: dict[str, Any] | None = None  # the other `cutout_*` columns, without that prefix
    traits: dict[str, Any] | None = None  # the `trait_*` columns and `withheld`
    displaced: list[Any] | None = None  # under a label of the user's own: the tables' label and its source

    def encode(self) -> bytes:
        is_bare = not self.path and self.label_source is None and not self.overruled and not self.content
        return orjson.dumps(self[:6] if is_bare else self[:] if self.displaced else self[:-1])

    def described(self, description: Description) -> "Record":
        """With what was measured. A table's position outranks the header's."""
        measured = {
            name: getattr(description, name)
            for name in ("content", "kind", "radius", "snr", "flags", "measured", "traits")
        }
        if (self.ra, self.dec) == (self.own_ra, self.own_dec):
            measured |= {"ra": description.ra, "dec": description.dec}
        return self._replace(own_ra=description.ra, own_dec=description.dec, **measured)

    @property
    def aim(self) -> dict[str, Any]:
        """How it should be measured: a whole file with a WCS, at the position that tables have given it."""
        aim, part = aim_of(self.part), self.part or {}
        if self.own_ra is None or "box" in part or "row" in part:
            return aim
        aim.pop("position", None)
        is_placed = self.ra is not None and (
            "position" in part or (self.ra, self.dec) != (self.own_ra, self.own_dec)
        )
        return aim | ({"position": [self.ra, self.dec]} if is_placed else {})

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
            **{PREFIX + name: value for name, value in (self.measured or {}).items()},
            **(self.traits or {}),
            **(self.columns or {}),
        }


@dataclass
class VectorFiles:
    """The append-only files that are searched, and their running CRC-32s."""

    name: str
    widths: dict[str, int]
    checksums: dict[str, int]
    has_header: bool = False  # for FAISS; those that format 1 wrote have none
    sorting: str = ""  # the name of the sketches and their rows, once an ingest has sorted them again

    def name_of(self, part: str) -> str:
        return f"{self.name if part == 'vectors' else self.sorting or self.name}.{part}"


@dataclass
class Manifest:
    """The state of one slot, committed in the same transaction as the rows it counts."""

    slot: str
    pipeline: Pipeline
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
    choices: LabelChoices = field(default_factory=LabelChoices)
    authorities: list[str] = field(default_factory=list)  # every table or the like that has given values
    is_relabelled: bool = False  # since the classifier was trained
    format: int = FORMAT_VERSION

    @property
    def labelled(self) -> int:
        return sum(self.classes.values())

    @property
    def filterable(self) -> dict[str, None]:
        """Every name that a filter can use, in order."""
        return dict.fromkeys(["label", *self.all_columns, *self.features])

    @property
    def all_columns(self) -> list[str]:
        """Those that filters and exports have, even if no galaxy has a value."""
        every = CUTOUT_COLUMNS | TRAIT_COLUMNS
        measured = every if self.pipeline.steps > 1 else ["cutout_radius", "cutout_snr", "cutout_flags"]
        own = ["ra", "dec", *(measured if self.pipeline.is_galaxy else ())]
        stored = [name for name in self.columns if name not in every]
        return [*dict.fromkeys(["id", *stored, *own, *self.columns])]

    @property
    def searched_files(self) -> VectorFiles:
        """Those of a published slot; a draft has none."""
        assert self.vectors is not None
        return self.vectors

    def label_source(self, record: Record) -> str | None:
        return None if record.label_source is None else self.authorities[record.label_source]

    def encode(self) -> bytes:
        text = orjson.dumps(dataclasses.asdict(self))
        return xxh3_64_digest(text) + text

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Manifest":
        values["pipeline"], values["choices"] = (
            Pipeline.from_json(values["pipeline"]),
            LabelChoices(**values["choices"]),
        )
        values["vectors"] = values["vectors"] and VectorFiles(**values["vectors"])
        return cls(**values)


def decode_manifest(stored: bytes) -> dict[str, Any]:
    checksum, text = stored[:8], stored[8:]
    if xxh3_64_digest(text) != checksum:
        raise DamagedIndexError("the index's manifest has been altered; restore the index from a copy")
    return orjson.loads(text)


def decode_record(stored: Any) -> Record:
    try:
        return Record(*orjson.loads(stored or b""))
    except (ValueError, TypeError) as error:
        raise DamagedIndexError("a record in the index is damaged; run `info(check=True)`") from error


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


def removal_key(galaxy_id: str, location: str) -> bytes:
    return (
        REMOVED_LOCATION_PREFIX + text_key(location) if location else REMOVED_ID_PREFIX + text_key(galaxy_id)
    )


def id_key(galaxy_id: str) -> bytes:
    """Short ids are their own key, so that a sorted catalogue fills the tree in order."""
    key = text_bytes(galaxy_id)
    return key if 0 < len(key) <= 400 else b"\xff" + text_key(galaxy_id)


def entry_checksum(key: bytes, value: bytes) -> int:
    """A table's checksum is the XOR of this over its entries, so a write updates it without a rescan."""
    return xxh3_64_intdigest(value, xxh3_64_intdigest(key))
