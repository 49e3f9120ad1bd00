"""What an index holds: `info` and `descriptors`."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from galindex.catalogues.names import COLUMN_OPTIONS
from galindex.query.search import passing_rows
from galindex.results import Tabular
from galindex.store.reader import Snapshot


@dataclass(frozen=True)
class Descriptors(Tabular):
    """The stored features.

    Attributes:
        ids, names: Those of the galaxies, and of the features.
        values: An array with a row for each id and a column for each name.
    """

    ids: list[str] = field(repr=False)
    names: list[str] = field(repr=False)
    values: np.ndarray

    def to_columns(self) -> dict[str, Any]:
        return {"id": self.ids, **dict(zip(self.names, self.values.T, strict=True))}

    def to_rows(self) -> list[dict[str, Any]]:
        return [
            {"id": id, **dict(zip(self.names, row, strict=True))}
            for id, row in zip(self.ids, self.values.tolist(), strict=True)
        ]


def descriptors(snapshot: Snapshot, where: str | None) -> Descriptors:
    rows = passing_rows(snapshot, where)
    ids = [*map(str, snapshot.texts("id", rows))]
    return Descriptors(ids, [*snapshot.manifest.features], snapshot.descriptors(rows))


def facts(snapshot: Snapshot) -> dict[str, Any]:
    manifest, model = snapshot.manifest, snapshot.fitted.model
    return {
        "index": str(snapshot.folder),
        "format": manifest.format,
        "count": manifest.count,
        "labelled": manifest.labelled,
        "classes": dict(sorted(manifest.classes.items())),
        "kinds": dict(manifest.kinds),
        "families": list(manifest.pipeline.families),
        "features": list(manifest.features),
        "selected": list(itertools.compress(manifest.features, model.selected)),
        "dimensions": snapshot.vectors.shape[1],
        "columns": list(manifest.columns),
        "sources": snapshot.sources(),
        "skipped": snapshot.skipped(),
        "ingest_run": manifest.run,
        "recipe": dict(manifest.recipe),
        "reading": {
            name: value
            for name, value in vars(manifest.pipeline.reading).items()
            if name not in ("field_side", "usual_bands")
        },
        "steps": manifest.pipeline.steps,
        **{f"{name}s": [*getattr(manifest.choices, f"{name}s")] for name in COLUMN_OPTIONS},
        "notes": list(model.notes),
    }
