"""What the library returns."""

import dataclasses
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from astropy.table import Table


class Skipped(NamedTuple):
    item: str
    reason: str


def nothing_usable(skipped: list[Skipped]) -> str:
    if len(skipped) == 1:
        return f"no usable image: {skipped[0].item}: {skipped[0].reason}"
    examples = "; ".join(f"{item}: {reason}" for item, reason in skipped[:2])
    return f"none of the {len(skipped):,} images is usable, for example {examples}"


@dataclass(frozen=True)
class Quality:
    """How far a measurement can be trusted.

    Attributes:
        radius: Half-light radius along the major axis, in the cutout's pixels.
        snr: Mean signal-to-noise ratio per pixel inside that radius.
        flags: Any of "unresolved", "blended", "cut" (by the edge) and "faint".
    """

    radius: float | None = None
    snr: float | None = None
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Galaxy:
    """An indexed galaxy. `columns` holds its catalogue values and `preview` a small JPEG."""

    id: str
    label: str | None
    ra: float | None
    dec: float | None
    source: str | None
    quality: Quality
    columns: dict[str, Any]
    preview: bytes = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "preview"}
        return values | {"quality": dataclasses.asdict(self.quality)}

    def to_row(self) -> dict[str, Any]:
        """One flat line of a table."""
        values = self.to_dict()
        quality, columns = values.pop("quality"), values.pop("columns")
        quality["flags"] = ",".join(quality["flags"])
        return values | {f"cutout_{name}": value for name, value in quality.items()} | columns


@dataclass(frozen=True)
class Neighbour(Galaxy):
    """A galaxy at a Euclidean `distance` from a query."""

    distance: float

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "distance": self.distance} | super().to_dict()


@dataclass(frozen=True)
class Classification:
    """The type of one query.

    Attributes:
        type: None if the index has no labels, or if `withheld` gives a reason.
        confidence: The winner's share of the vote.
        votes: By class, among the nearest labelled galaxies, largest first.
        unusual: Whether the query is unlike anything indexed.
    """

    query: str
    type: str | None
    confidence: float | None
    votes: dict[str, int]
    unusual: bool
    withheld: str | None
    quality: Quality

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"quality": dataclasses.asdict(self.quality)}

    def to_rows(self) -> list[dict[str, Any]]:
        values = {name: value for name, value in vars(self).items() if name not in ("votes", "quality")}
        quality = {"cutout_radius": self.quality.radius, "cutout_snr": self.quality.snr}
        return [values | quality | {"cutout_flags": ",".join(self.quality.flags)}]

    def to_table(self) -> "Table":
        """The result as an astropy table."""
        from galindex.tables.output import to_astropy

        return to_astropy(self.to_rows())


@dataclass(frozen=True)
class SearchResult(Classification):
    """A query's type and its neighbours, nearest first."""

    neighbours: list[Neighbour]
    preview: bytes = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict() | {"neighbours": [neighbour.to_dict() for neighbour in self.neighbours]}
        del values["preview"]
        return values

    def to_rows(self) -> list[dict[str, Any]]:
        """One flat line for each neighbour."""
        shared = {"query": self.query, "type": self.type, "confidence": self.confidence}
        ranked = enumerate(self.neighbours, 1)
        return [shared | {"rank": rank} | neighbour.to_row() for rank, neighbour in ranked]


@dataclass
class IngestReport:
    """How many images were new, had changed, had only moved or were already indexed; and the refusals."""

    added: int = 0
    replaced: int = 0
    moved: int = 0
    unchanged: int = 0
    updated: int = 0  # galaxies whose label or catalogue values changed
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def usable(self) -> int:
        return self.added + self.replaced + self.moved + self.unchanged

    def __str__(self) -> str:
        counts = vars(self) | {"skipped": len(self.skipped)}
        return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "nothing to do"
