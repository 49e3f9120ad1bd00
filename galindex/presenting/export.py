"""Writing an index's descriptors or searched vectors to a file."""

from pathlib import Path

import numpy as np

from galindex import __version__
from galindex.storage.reader import Snapshot
from galindex.tables.atomic import replacing


def provenance(snapshot: Snapshot) -> dict[str, str]:
    recipe = snapshot.manifest.recipe
    return {
        "software": f"galindex {__version__}",
        "index": str(snapshot.folder),
        "recipe": recipe["name"],
        "seed": str(recipe["seed"]),
        "galaxies": str(snapshot.manifest.count),
    }


def export(snapshot: Snapshot, output: Path) -> None:
    rows = np.flatnonzero(snapshot.present())
    if output.suffix.lower() == ".npz":
        vectors = snapshot.vectors if len(rows) == len(snapshot.vectors) else snapshot.vectors[rows]
        with replacing(output) as temporary, open(temporary, "wb") as stream:
            np.savez(stream, ids=_text(snapshot.column("id")[rows]), vectors=vectors)
        return
    from galindex.tables.output import check_suffix, write_table

    check_suffix(output, others=", or for the searched vectors .npz")
    columns = {}
    for name in dict.fromkeys(["id", *snapshot.manifest.columns]):
        values = snapshot.column(name)[rows]
        columns[name] = _text(values) if values.dtype.kind == "S" else _numbers(values)
    features = dict(zip(snapshot.manifest.features, snapshot.descriptors(rows).T, strict=True))
    write_table(columns | features, output, provenance=provenance(snapshot))


def _numbers(values: np.ndarray) -> np.ndarray:
    """Columns are stored as float64, and a plate number should not come out as 266.0."""
    is_whole = (values == np.trunc(values)) & (np.abs(values) < 2**53)
    return values.astype(np.int64) if is_whole.all() else values


def _text(values: np.ndarray) -> np.ndarray:
    return np.array([value.decode() for value in values.tolist()], dtype=str)
