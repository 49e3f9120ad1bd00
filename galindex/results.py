"""What the library returns about galaxies: one, a list of them, or the answer to a query."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex, TypeVar, overload

from galindex.catalogues.own_columns import PREFIX, TRAIT_COLUMNS

if TYPE_CHECKING:
    import numpy as np
    from astropy.table import Table


T = TypeVar("T")
G = TypeVar("G", bound="Galaxy")

NOTEBOOK_ROWS = 10


class Tabular(ABC):
    """A result that can be written as a table."""

    @abstractmethod
    def to_rows(self) -> list[dict[str, Any]]:
        """Return a dictionary for each row, as `Index.save` writes them."""

    def to_columns(self) -> Any:
        """Return the same values, by column if that is quicker."""
        return self.to_rows()

    def to_table(self) -> "Table":
        """Return the result as an astropy table."""
        from galindex.output.tables import to_astropy

        return to_astropy(self.to_columns())


class Listed(Tabular):
    """A sequence whose first rows a notebook shows as a table."""

    def _repr_html_(self: Any) -> str:
        from galindex.output.notebook import first_rows

        return first_rows(self[:NOTEBOOK_ROWS].to_rows(), len(self))


class Results(list[T], Listed):
    """A list of results that is also a table."""

    def to_rows(self) -> list[dict[str, Any]]:
        members: list[Any] = self
        return [
            row for one in members for row in (one.to_rows() if isinstance(one, Tabular) else [one.to_row()])
        ]

    @overload
    def __getitem__(self, index: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "Results[T]": ...
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return type(self)(found) if isinstance(index, slice) else found


class Pictured:
    """A result that a notebook shows as a contact sheet."""

    def _repr_html_(self) -> str:
        from galindex.output.sheets import as_html, sections

        return as_html(sections([self]))


@dataclass(frozen=True)
class WithTraits:
    """A result that may have traits.

    Attributes:
        traits: The `trait_*` columns and `withheld`, if the index has them. Each is also an attribute.
    """

    traits: dict[str, Any] = field(default_factory=dict, kw_only=True, hash=False, repr=False)

    def __getattr__(self, name: str) -> Any:
        if name not in TRAIT_COLUMNS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self.traits.get(name)

    def _fields(self, *left_out: str) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name not in ("traits", *left_out)}
        return own | self.traits | own


@dataclass(frozen=True)
class Quality:
    """How far a measurement can be trusted.

    Attributes:
        radius: Half-light radius along the major axis, in the cutout's pixels.
        snr: Mean signal-to-noise ratio per pixel inside that radius.
        flags: Such as "blended", "cut", "faint" and "star"; the manual lists them.
        measured: The other `cutout_*` columns that have a value, without that prefix.
    """

    radius: float | None = None
    snr: float | None = None
    flags: tuple[str, ...] = ()
    measured: dict[str, Any] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as a dictionary, with those in `measured` beside the others."""
        return {"radius": self.radius, "snr": self.snr, "flags": self.flags, **self.measured}

    def to_row(self) -> dict[str, Any]:
        """Return the same under the names of a table's columns."""
        values = self.to_dict() | {"flags": ",".join(self.flags)}
        return {PREFIX + name: value for name, value in values.items()}


class Row(dict[str, Any]):
    """One row of `describe` or `predict`. Its columns are also attributes: `row.id`, `row.cutout_radius`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no column {name!r}")
        return self[name]

    def to_dict(self) -> dict[str, Any]:
        """Return the row as a plain dictionary."""
        return dict(self)

    to_row = to_dict


@dataclass(frozen=True)
class Drawings(Pictured):
    """Rows of `describe`, each with a JPEG of what was measured."""

    pictured: list[tuple[Row, bytes]]


@dataclass(frozen=True)
class Galaxy(WithTraits, Pictured):
    """An indexed galaxy.

    Attributes:
        id, label: Its name in the index, and its class if it has one.
        ra, dec: Its position in degrees, if that is known.
        source: Its image file; None if that now shows another galaxy.
        quality: Its size, signal-to-noise ratio, flags and other measurements.
        columns: Its catalogue values.
        preview: A small JPEG.
        label_source: The table that its label came from, or "its folder", "its file" or "the user".
    """

    id: str
    label: str | None
    ra: float | None
    dec: float | None
    source: str | None
    quality: Quality
    columns: dict[str, Any]
    preview: bytes = field(repr=False)
    label_source: str | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as a dictionary of plain values, without the preview."""
        return self._fields("preview") | {"quality": self.quality.to_dict()}

    def to_row(self) -> dict[str, Any]:
        """Return one flat row of a table."""
        values = self.to_dict()
        _, columns = values.pop("quality"), values.pop("columns")
        values |= self.quality.to_row()
        return values | {f"{name}_catalogue" if name in values else name: columns[name] for name in columns}


class Galaxies(Pictured, Results[G]):
    """A list of galaxies that is also a table and a contact sheet.

    Args:
        galaxies: The members.
        title: What its sheet is headed.
    """

    def __init__(self, galaxies: Iterable[G] = (), title: str = "") -> None:
        super().__init__(galaxies)
        self.title = title


class ToLabel(Galaxies[Galaxy]):
    """Galaxies that await the user's labels. Their sheet hides the model's class, which would sway those."""


@dataclass(frozen=True)
class Quantity:
    """One named feature of a query and of its neighbour.

    Attributes:
        name: The feature's.
        query, neighbour: Their values, in spreads from the collection's mean.
        words: What that means, such as "both have a strong bar"; a paper's feature has only its name.
    """

    name: str
    query: float
    neighbour: float
    words: str = ""

    def __str__(self) -> str:
        return f"{self.words or self.name} ({self.query:+.1f}, {self.neighbour:+.1f})"


@dataclass(frozen=True)
class Neighbour(Galaxy):
    """A galaxy at a Euclidean `distance` from a query, or from the nearest of several examples.

    Attributes:
        distance: None in a search by `trait`, which has no query.
        score: In a search with `like`, `unlike` or `trait`, what it is ranked by; higher is better.
        alike, unlike: With `explain`, what is unusual in both it and the query, and the widest gaps.
        example: After feedback, the nearest example, to which `distance`, `alike` and `unlike` refer.
    """

    distance: float | None
    score: float | None = None
    alike: tuple[Quantity, ...] | None = None
    unlike: tuple[Quantity, ...] | None = None
    example: str | None = None

    def to_dict(self) -> dict[str, Any]:
        values = {"id": self.id, "distance": self.distance} | super().to_dict()
        for name in ("score", "alike", "unlike", "example"):
            if values[name] is None:
                del values[name]
        return values | {name: [vars(one) for one in found] for name, found in self._explanation().items()}

    def to_row(self) -> dict[str, Any]:
        return super().to_row() | {
            name: "; ".join(map(str, found)) for name, found in self._explanation().items()
        }

    def _explanation(self) -> dict[str, tuple[Quantity, ...]]:
        return {} if self.alike is None else {"alike": self.alike, "unlike": self.unlike or ()}


@dataclass(frozen=True)
class Classification(WithTraits, Tabular):
    """The type of one query.

    Attributes:
        query: Its id, or the name of its image.
        type: None if the index has no labels, or if `withheld` gives a reason. `trait_class` needs no labels.
        confidence: The winner's share of the vote.
        votes: By class, among the nearest labelled galaxies, largest first.
        probabilities: From `classify`: by class, calibrated on the labels. None where there is no type.
        unusual: Whether the query is unlike anything indexed.
        withheld: Why no type is given, if the labels say nothing about such an image.
        quality: Its size, signal-to-noise ratio, flags and other measurements.
        ra, dec: Its position in degrees, if that is known.
        preview: A small JPEG of the query. `classify` keeps those of its first 10,000.
    """

    query: str
    type: str | None
    confidence: float | None
    votes: dict[str, int]
    unusual: bool
    withheld: str | None
    quality: Quality
    ra: float | None = field(default=None, kw_only=True)
    dec: float | None = field(default=None, kw_only=True)
    probabilities: dict[str, float] | None = field(default=None, kw_only=True)
    preview: bytes = field(default=b"", kw_only=True, repr=False)

    @property
    def id(self) -> str:
        """The same as `query`, under the name that the other verbs use."""
        return self.query

    @property
    def probability(self) -> float | None:
        """That of its `type`."""
        return (self.probabilities or {}).get(self.type or "")

    @property
    def likeliest(self) -> str | None:
        """The class with the highest probability. The vote, and so `type`, may go to another."""
        return max(self.probabilities, key=self.probabilities.__getitem__) if self.probabilities else None

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as a dictionary of plain values, without the preview."""
        derived = {"quality": self.quality.to_dict(), "id": self.id, "likeliest": self.likeliest}
        return self._fields("preview") | derived

    def to_rows(self) -> list[dict[str, Any]]:
        values = self._fields("votes", "quality", "probabilities", "preview")
        values |= {"id": self.id, "likeliest": self.likeliest}
        values |= {f"probability_{name}": chance for name, chance in (self.probabilities or {}).items()}
        position = {name: values.pop(name) for name in ("ra", "dec")}
        return [values | self.quality.to_row() | position]

    @property
    def verdict(self) -> str:
        """The type and the vote, in words; or with no labels, the trait class."""
        if self.trait_class and not self.votes:
            return f"{self.trait_class} (model-labelled)"
        found = f"{self.type} ({self.confidence:.0%})" if self.type else "no type"
        votes = ", ".join(f"{count} {name}" for name, count in self.votes.items())
        return f"{found}; votes: {votes}" if votes else found


class Classifications(Results[Classification], Pictured):
    """The types of many queries. Their contact sheet has a section for each type."""


@dataclass(frozen=True)
class SearchResult(Classification, Pictured):
    """A query's type and its neighbours.

    Attributes:
        neighbours: A list of `Neighbour`: nearest first, or after feedback, best first.
    """

    neighbours: Galaxies[Neighbour]

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict() | {"neighbours": [neighbour.to_dict() for neighbour in self.neighbours]}
        del values["id"], values["likeliest"]
        return values

    def to_rows(self) -> list[dict[str, Any]]:
        """Return one flat row for each neighbour."""
        shared = {"query": self.query, "type": self.type, "confidence": self.confidence}
        ranked = enumerate(self.neighbours, 1)
        position = {"query_ra": self.ra, "query_dec": self.dec}
        return [shared | {"rank": rank} | neighbour.to_row() | position for rank, neighbour in ranked]


@dataclass(frozen=True)
class TraitResult(SearchResult):
    """The galaxies likeliest to have some traits, which `query` names. `score` is the chance of all."""

    @property
    def verdict(self) -> str:
        return "the likeliest first"


@dataclass(frozen=True)
class Outlier(Galaxy):
    """A galaxy that deserves a look.

    Attributes:
        kind: "odd", "duplicate" or "mislabelled".
        score: For each kind in turn: the mean distance to its nearest galaxies; the distance to its twin;
            the share of the vote that goes against its label.
        other: Its nearest galaxy; its twin; its nearest galaxy of the `suggested` type.
        suggested: The type that its neighbours vote for, where that is not its label.
    """

    kind: str
    score: float
    other: Galaxy
    suggested: str | None = None

    def to_dict(self) -> dict[str, Any]:
        first = {"kind": self.kind, "id": self.id, "score": self.score}
        return first | super().to_dict() | {"other": self.other.id}


class Findings(Galaxies[Outlier]):
    """The first of `total` outliers of one kind, among so many galaxies `checked`."""

    total = checked = 0


@dataclass(frozen=True)
class Outliers(Tabular, Pictured):
    """The findings of `Index.outliers`.

    Attributes:
        odd, duplicate, mislabelled: A list of `Outlier` for each kind, with the strongest first.
    """

    TITLES: ClassVar = {
        "odd": "Least like any other",
        "duplicate": "Near-duplicates",
        "mislabelled": "Labels that their neighbours contradict",
    }

    odd: Findings = field(default_factory=Findings)
    duplicate: Findings = field(default_factory=Findings)
    mislabelled: Findings = field(default_factory=Findings)

    def to_dict(self) -> dict[str, Any]:
        """Return a list of dictionaries for each kind."""
        return {kind: [outlier.to_dict() for outlier in found] for kind, found in vars(self).items()}

    def to_rows(self) -> list[dict[str, Any]]:
        return [outlier.to_row() for found in vars(self).values() for outlier in found]


@dataclass(frozen=True)
class Gallery(Tabular, Pictured):
    """A page from `Index.browse`.

    Attributes:
        total: How many galaxies pass the filter.
        galaxies: Those on this page.
        end: Give it as `after=` to get the next page.
    """

    total: int
    galaxies: Galaxies[Galaxy]
    end: str | None = None

    def to_rows(self) -> list[dict[str, Any]]:
        return [galaxy.to_row() for galaxy in self.galaxies]


@dataclass(frozen=True)
class GalaxyMap(Tabular):
    """Galaxies laid out so that look-alikes lie together. Each list has an entry for each.

    Attributes:
        total: How many pass the filter, of which these may be a sample.
        ids, labels, ra, dec, trait_classes: As a `Galaxy` has them.
        x, y: Their places, from 0 to 1.
    """

    total: int
    ids: list[str] = field(repr=False)
    labels: list[str | None] = field(repr=False)
    x: "np.ndarray" = field(repr=False)
    y: "np.ndarray" = field(repr=False)
    ra: list[float | None] = field(repr=False)
    dec: list[float | None] = field(repr=False)
    trait_classes: list[str | None] = field(repr=False)

    def to_rows(self) -> list[dict[str, Any]]:
        points = zip(self.ids, self.labels, self.x.tolist(), self.y.tolist(), self.ra, self.dec, strict=True)
        return [dict(zip(("id", "label", "x", "y", "ra", "dec"), point, strict=True)) for point in points]
