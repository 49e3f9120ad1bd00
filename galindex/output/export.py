"""Writing an index's descriptors or searched vectors to a file."""

from pathlib import Path
from typing import Any

import numpy as np

from galindex import __version__
from galindex.catalogues.own_columns import RESERVED_SUFFIX, own_column
from galindex.features.traits import TRAITS_ORIGIN
from galindex.neighbours import flat
from galindex.output.atomic import replacing
from galindex.store.reader import Snapshot


def provenance(snapshot: Snapshot) -> dict[str, str]:
    recipe = snapshot.manifest.recipe
    return {
        "software": f"galindex {__version__}",
        "index": str(snapshot.folder),
        "recipe": recipe["name"],
        "seed": str(recipe["seed"]),
        "galaxies": str(snapshot.manifest.count),
    } | ({"traits": TRAITS_ORIGIN} if snapshot.manifest.pipeline.measures_all else {})


def export(snapshot: Snapshot, output: Path) -> None:
    rows, suffix = np.flatnonzero(snapshot.present()), output.suffix.lower()
    if suffix in (".npz", ".faiss"):
        vectors = snapshot.vectors if len(rows) == len(snapshot.vectors) else snapshot.vectors[rows]
        with replacing(output) as temporary, open(temporary, "wb") as stream:
            if suffix == ".npz":
                np.savez(stream, ids=np.array(snapshot.texts("id", rows), dtype=str), vectors=vectors)
            else:
                flat.write(vectors, stream)
        return
    from galindex.output.tables import check_suffix, write_table

    check_suffix(output, others=", or for the searched vectors .npz .faiss")
    manifest, columns = snapshot.manifest, dict[str, Any]()
    features = dict(zip(manifest.features, snapshot.descriptors(rows).T, strict=True))
    for name in manifest.all_columns:
        column = snapshot.column(name)
        values = snapshot.texts(name, rows) if column.dtype.kind == "S" else _numbers(name, column[rows])
        columns[name + RESERVED_SUFFIX * (name in features)] = values
    if manifest.classes:
        columns["label_source"] = [manifest.label_source(record) for _, record in snapshot.records()]
    write_table(columns | features, output, provenance=provenance(snapshot))


def _numbers(name: str, values: np.ndarray) -> np.ndarray:
    """Columns are stored as float64, and a plate number should not come out as 266.0."""
    if own := own_column(name):
        return np.ma.array(values == 1, mask=np.isnan(values)) if own.kind is bool else values
    is_whole = (values == np.trunc(values)) & (np.abs(values) < 2**53)
    return values.astype(np.int64) if is_whole.all() else values
