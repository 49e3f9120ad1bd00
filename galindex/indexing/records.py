"""What a galaxy's record takes from its image and from a table, and which of the two wins."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from galindex.errors import GalindexError
from galindex.storage import layout
from galindex.storage.layout import Record
from galindex.tables.labels import spelled_like

if TYPE_CHECKING:
    from galindex.describing.description import Description
    from galindex.tables.catalogue import Catalogue, Entry


@dataclass(frozen=True)
class TableScope:
    """What a table has columns for. There it decides the value, even as empty; the rest it leaves alone."""

    label: bool = False
    position: bool = False
    columns: frozenset[str] = frozenset()

    @classmethod
    def of(cls, catalogue: "Catalogue | None") -> "TableScope":
        if catalogue is None:
            return cls()
        if catalogue.class_count > layout.MAX_CLASSES:
            raise GalindexError(f"{catalogue.name}: its labels make {layout.TOO_MANY_CLASSES}")
        return cls(catalogue.has_labels, catalogue.has_positions, catalogue.column_names)

    def apply(self, record: Record, entry: "Entry | None", classes: Collection[str]) -> Record:
        """The record with its row's values, and its label spelt as the index's `classes` are."""
        label, ra, dec, columns = record.label, record.ra, record.dec, record.columns or {}
        if entry is not None:
            label = entry.label if self.label else label
            if self.position:
                ra, dec = (record.own_ra, record.own_dec) if entry.ra is None else (entry.ra, entry.dec)
            columns = {name: value for name, value in columns.items() if name not in self.columns}
            columns |= entry.columns
        label = label and spelled_like(label, classes)
        return record._replace(label=label, ra=ra, dec=dec, columns=columns or None)


def described(record: Record, description: "Description") -> Record:
    """The record with what was measured. A table's position outranks the header's."""
    if (record.ra, record.dec) == (record.own_ra, record.own_dec):
        record = record._replace(ra=description.ra, dec=description.dec)
    measured = {name: getattr(description, name) for name in ("content", "kind", "radius", "snr", "flags")}
    return record._replace(own_ra=description.ra, own_dec=description.dec, **measured)
