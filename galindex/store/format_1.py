"""What format 1 lacks. It is read through these, and its first writer stores their results in one commit."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import PurePath
from typing import Any

from galindex.catalogues.labels import label_key
from galindex.catalogues.names import LabelChoices
from galindex.catalogues.own_columns import RESERVED_SUFFIX, is_reserved
from galindex.features.pipeline import Pipeline
from galindex.images.reading import Reading
from galindex.store.layout import Record

TELLING_RECORDS = 1000


def completed_manifest(values: dict[str, Any], records: Iterable[Record]) -> dict[str, Any]:
    """The pipeline was not stored, but the first galaxies show how `build` read them."""
    recipe, reading = values["recipe"], _reading(first := [*islice(records, TELLING_RECORDS)])
    pipeline = Pipeline(
        values.pop("families"), recipe.get("subject") == "galaxy", reading.for_kinds(values["kinds"]), steps=1
    )
    choices = LabelChoices.named_in(recipe)
    roots = Counter(map(_sorted_folder, first))
    choices.folders = [root for root in roots if root and 2 * roots[None] < len(first)]
    return values | {
        "pipeline": dataclasses.asdict(pipeline),
        "choices": vars(choices),
        "authorities": [*filter(None, [recipe.get("labels")])],
        "format": 1,
    }


def upgraded_record(record: Record) -> Record:
    """Signatures ended in the reading options, and a user's column could take a built-in one's name."""
    signature = " ".join(record.signature.split()[: 1 + len((record.part or {}).get("files", ()))])
    columns: dict[str, Any] = {}
    for name, value in (record.columns or {}).items():
        while is_reserved(name) or name in columns:
            name += RESERVED_SUFFIX
        columns[name] = value
    return record._replace(signature=signature, columns=columns or None)


def _sorted_folder(record: Record) -> str | None:
    """The source whose subfolder is named after the galaxy's label."""
    folders, key = PurePath(record.path).parents if record.label else (), label_key(record.label or "")
    return next((str(folder.parent) for folder in folders if label_key(folder.name) == key), None)


def _reading(records: list[Record]) -> Reading:
    def commonest(values: Iterable[Any]) -> Any:
        return next((value for value, _ in Counter(values).most_common(1)), None)

    parts = [
        record.part or {}
        for record in records
        if not record.path.lower().endswith((".jpg", ".jpeg", ".png")) or record.part
    ]
    reading = Reading(
        commonest(part.get("hdu") for part in parts),
        commonest(tuple(part.get("bands", ())) for part in parts) or (),
    )
    boxes = [(record, record.part["box"]) for record in records if record.part and "box" in record.part]
    if not boxes:
        return reading
    first, box = boxes[0]
    size = first.signature.rpartition("size=")[2]
    cut = "detect" if first.id.endswith(f"_x{box['x']}_y{box['y']}") else "catalogue"
    reading = reading.overridden({"cut": cut, "cutout_size": int(size) if size.isdecimal() else None})
    # The fields' size was not stored, but none is smaller than its furthest box says.
    return reading.for_fields_like(2 * int(max(max(box["x"], box["y"]) for _, box in boxes)))
