"""Fitting the model on the store and publishing the vectors that follow from it."""

import numpy as np

from galindex.describing.families import family_columns
from galindex.fitting.fit import UNLABELLED, fit_model
from galindex.fitting.folds import sample_classes, sample_rows
from galindex.progress import log, progress
from galindex.recipe import Recipe
from galindex.searching.fitted import Fitted
from galindex.searching.geometry import fit_geometry
from galindex.searching.sketches import sort_into_boxes
from galindex.storage import vector_files
from galindex.storage.edit import Edit
from galindex.storage.view import View
from galindex.storage.writer import Writer

FIT_ROWS = 20_000  # of the labelled galaxies, and as many again of the others
BLOCK_VALUES = 1 << 22


def refit(writer: Writer, recipe: Recipe) -> None:
    """Searches use the previous model until the last step, which swaps the new one in whole."""
    rng = np.random.default_rng(recipe.seed)
    with writer.view() as view:
        manifest = view.manifest
        features, labels = _training_sample(view, rng)
    model = fit_model(features, labels, recipe, family_columns(manifest.features, recipe.families))
    for note in model.notes:
        log.warning(note)
    sample = model.transform(features)
    geometry = fit_geometry(sample, rng)
    sketches = np.empty((manifest.rows, geometry.sketch(sample[:1]).shape[1]), dtype=np.float32)
    files = vector_files.create(
        writer.folder, {"vectors": sample.shape[1], "sketches": sketches.shape[1], "rows": 1}
    )
    step = max(1, BLOCK_VALUES // len(manifest.features))
    with progress("Indexing", manifest.rows) as advance:
        for first in range(0, manifest.rows, step):
            with writer.view() as view:
                vectors = model.transform(view.descriptors(range(first, min(first + step, manifest.rows))))
            vector_files.append(writer.folder, files, first, {"vectors": vectors})
            sketches[first : first + step] = geometry.sketch(vectors)
            advance(len(vectors))
    order, boxes = sort_into_boxes(sketches)
    for first in range(0, manifest.rows, BLOCK_VALUES // 8):
        rows = order[first : first + BLOCK_VALUES // 8]
        vector_files.append(writer.folder, files, first, {"sketches": sketches[rows], "rows": rows})
    fitted = Fitted(model, geometry, boxes, manifest.kinds)

    def install(edit: Edit) -> None:
        edit.set_model(fitted.to_arrays())
        edit.manifest.vectors, edit.manifest.recipe = files, recipe.model_dump(mode="json")

    writer.edit(install, publish=True)


def _training_sample(view: View, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labelled = view.labelled()
    rows, others = np.flatnonzero(labelled), np.flatnonzero(view.present() & ~labelled)
    if len(rows) > FIT_ROWS:
        rows = rows[sample_rows(len(rows), 20 * FIT_ROWS, rng)]
        classes = np.unique(view.column("label")[rows], return_inverse=True)[1]
        rows = rows[sample_classes(classes, FIT_ROWS, rng)]
    rows = np.concatenate([rows, others[sample_rows(len(others), FIT_ROWS, rng)]])
    # In order of id, so that the model does not depend on the order in which the galaxies arrived.
    records = sorted((view.record(row)[:2], row) for row in rows.tolist())
    labels = np.array([label or UNLABELLED for (_, label), _ in records])
    return view.descriptors([row for _, row in records]), labels
