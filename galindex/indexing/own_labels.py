"""Storing the labels that the user gives one by one, and taking them back."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from galindex.catalogues.labels import spelled_like
from galindex.catalogues.names import OWN_SOURCE
from galindex.errors import GalindexError
from galindex.indexing.corrections import Authority
from galindex.indexing.retrain import retrain_classifier
from galindex.inputs.options import id_list, id_text
from galindex.progress import log
from galindex.store import layout
from galindex.store.edit import Edit
from galindex.store.layout import Record
from galindex.store.writer import Writer, writing

LONGEST_LABEL = 200


def store_labels(folder: Path, given: Any, withdrawn: Iterable[str]) -> int:
    """All or none; it returns how many changed. None restores what a table, folder or file last said."""
    labels: dict[str, str | None] = {}
    for id, text in (*_pairs(given), *((id, None) for id in withdrawn)):
        [name] = id_list(id)
        if labels.setdefault(name, label := _as_label(name, text)) != label:
            raise GalindexError(f"{name!r} is given two labels, {labels[name]!r} and {label!r}; keep one")

    def store(edit: Edit) -> int:
        changed = 0
        for name, label in labels.items():
            earlier = record = edit.record(row := edit.row_of(name))
            if label is not None:
                record = _labelled(record, label, edit)
            elif record.displaced:
                label, source = record.displaced
                record = record._replace(
                    label=label and spelled_like(label, edit.manifest.classes),
                    label_source=source,
                    displaced=None,
                )
            edit.update(row, record)
            changed += record != earlier
            if len(edit.manifest.classes) > layout.MAX_CLASSES:
                raise GalindexError(f"the index would have more than {layout.MAX_CLASSES:,} classes")
        return changed

    with writing(folder) as writer:
        changed = writer.edit(store)
        retrain_classifier(writer)
    return changed


def inheriting(record: Record, earlier: Record | None, edit: Edit) -> Record:
    """With the user's own label, if an `earlier` record of the galaxy had one."""
    return (
        _labelled(record, earlier.label, edit) if earlier and earlier.displaced and earlier.label else record
    )


def carry_over(writer: Writer) -> None:
    """Give a draft that is to replace the index the user's own labels, which may be written nowhere else."""
    with writer.view(published=True) as old:
        own = (
            [record for _, record in old.records() if record.displaced]
            if OWN_SOURCE in old.manifest.authorities
            else []
        )

    def carry(edit: Edit) -> int:
        rows = ((edit.find_id(earlier.id), earlier) for earlier in own)
        same = [
            (row, earlier)
            for row, earlier in rows
            if row is not None and edit.record(row).content == earlier.content
        ]
        for row, earlier in same:
            edit.update(row, inheriting(edit.record(row), earlier, edit))
        return len(same)

    if own:
        log.warning(
            f"Of your own {len(own):,} labels, kept the {writer.edit(carry):,} whose pictures remain."
        )


def _labelled(record: Record, label: str, edit: Edit) -> Record:
    return record._replace(
        label=spelled_like(label, edit.manifest.classes),
        label_source=Authority(OWN_SOURCE, edit.manifest).number,
        displaced=record.displaced or [record.label, record.label_source],
    )


def _pairs(given: Any) -> Iterable[Any]:
    if hasattr(given, "columns") or isinstance(given, str | Path):
        from galindex.catalogues.catalogue import read_catalogue

        table = read_catalogue(given, needed="label")
        return [entry[:2] for entry in table.entries(range(len(table))) if entry.label]
    return given.items() if hasattr(given, "items") else given or ()


def _as_label(name: str, label: Any) -> str | None:
    if label is None:
        return None
    text = id_text(label).strip()
    if label != label or not (text and text.isprintable()) or len(text) > LONGEST_LABEL:
        raise GalindexError(
            f"the label of {name!r} is {text[:40]!r}; write 1 to {LONGEST_LABEL} printable characters"
        )
    return text
