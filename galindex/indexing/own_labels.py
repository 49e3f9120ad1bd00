"""Storing the labels that the user gives one by one, and taking them back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from galindex.catalogues.labels import spelled_like
from galindex.errors import GalindexError
from galindex.indexing.corrections import Authority
from galindex.indexing.retrain import retrain_classifier
from galindex.inputs.options import id_text
from galindex.store import layout
from galindex.store.edit import Edit
from galindex.store.writer import writing

SOURCE, LONGEST_LABEL = "the user", 200


def store_labels(folder: Path, labels: Mapping[str, Any]) -> int:
    """All or none; it returns how many changed. None restores what a table, folder or file last said."""
    labels = {name: _as_label(name, label) for name, label in labels.items()}

    def store(edit: Edit) -> int:
        changed = 0
        for name, label in labels.items():
            earlier = record = edit.record(row := edit.row_of(name))
            if label is not None:
                displaced = record.displaced or [record.label, record.label_source]
                source = Authority(SOURCE, edit.manifest).number
            elif record.displaced:
                (label, source), displaced = record.displaced, None
            else:
                continue
            spelled = label and spelled_like(label, edit.manifest.classes)
            record = record._replace(label=spelled, label_source=source, displaced=displaced)
            edit.update(row, record)
            changed += record != earlier
            if len(edit.manifest.classes) > layout.MAX_CLASSES:
                raise GalindexError(f"the index would have more than {layout.MAX_CLASSES:,} classes")
        return changed

    with writing(folder) as writer:
        changed = writer.edit(store)
        retrain_classifier(writer)
    return changed


def _as_label(name: str, label: Any) -> str | None:
    if label is None:
        return None
    text = id_text(label).strip()
    if label != label or not (text and text.isprintable()) or len(text) > LONGEST_LABEL:
        raise GalindexError(
            f"the label of {name!r} is {text[:40]!r}; write 1 to {LONGEST_LABEL} printable characters"
        )
    return text
