"""Giving galaxies the values of a table's rows."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from galindex.catalogues.labels import label_key
from galindex.errors import GalindexError
from galindex.indexing.corrections import IN_MEMORY, Authority
from galindex.inputs.inputs import Inputs
from galindex.progress import counted, log
from galindex.store import layout
from galindex.store.edit import Edit
from galindex.store.layout import Record
from galindex.store.view import View

if TYPE_CHECKING:
    from galindex.catalogues.catalogue import Entry


class TableUpdate:
    """The table of one run, if it has one. It `insists` when the user gave it by itself, as corrections."""

    def __init__(self, inputs: Inputs, view: View, *, insists: bool = False) -> None:
        self._catalogue, self._insists = inputs.catalogue, insists
        self._name = inputs.table_path or ("corrections in memory" if insists else IN_MEMORY)
        self._columns = [*inputs.choices.label_columns, "label"]
        self._lacks_labels = bool(
            view.manifest.classes and self._catalogue and not self._catalogue.has_labels
        )
        self._new_columns: set[str] = set()
        if self._catalogue is not None:
            self._catalogue.align(view.manifest.columns, view.holds_numbers)
            self._new_columns = set(self._catalogue.column_names) - set(view.manifest.columns)

    def authority(self, edit: Edit) -> Authority:
        return Authority(self._name, edit.manifest, insists=self._insists)

    def apply(self, authority: Authority, record: Record, entry: "Entry | None", *, is_new: bool) -> Record:
        """Each column overwrites the stored one, even if empty. With no position, the image's own counts."""
        if entry is None or self._catalogue is None:
            return record
        values: dict[str, Any] = {name: entry.columns.get(name) for name in self._catalogue.column_names}
        if self._catalogue.has_labels:
            values["label"] = entry.label
        if self._catalogue.has_positions:
            values["ra"] = [record.own_ra, record.own_dec] if entry.ra is None else [entry.ra, entry.dec]
        return authority.tell(record, values, is_new=is_new, new_columns=self._new_columns)

    def report(self, counts: Counter[str]) -> None:
        if kept := counts.pop("corrections", 0):
            log.warning(
                f"Kept {counted(kept, 'correction', 'corrections')} that {self._name} would undo. To undo "
                "them, give that table with no images: `ingest(labels=)`."
            )
        if kept := counts.pop("own_labels", 0):
            log.warning(
                f"Kept {counted(kept, 'label', 'labels')} of your own, against {self._name}. "
                "The table's label takes over where you withdraw yours, with `label(withdraw=)`."
            )
        if self._lacks_labels and counts["added"]:
            log.warning(
                f"{self._name} has no column {' or '.join(map(repr, dict.fromkeys(self._columns)))}, so it "
                "labels none of the new galaxies. Name their labels with `ingest(labels=, label_column=)`."
            )


def check_class_limit(view: View, incoming: Iterable[str], relabelled: Callable[[], Iterable[str]]) -> None:
    """Refuse before anything changes. `relabelled` gives the indexed ids whose labels would be replaced."""
    keys, classes = set(map(label_key, incoming)), Counter(view.manifest.classes)
    if len(keys.union(map(label_key, classes))) > layout.MAX_CLASSES:
        classes -= Counter(
            record.label for record in map(view.record_of, relabelled()) if record and record.label
        )
        if len(keys.union(map(label_key, classes))) > layout.MAX_CLASSES:
            raise GalindexError(f"the index would have {layout.TOO_MANY_CLASSES}")
