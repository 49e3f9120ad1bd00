"""Fitting the model on the store and publishing the vectors that follow from it."""

from dataclasses import replace

import numpy as np

from galindex.catalogues.names import LabelChoices
from galindex.features.families import family_columns
from galindex.images.reading import Reading
from galindex.indexing.retrain import training_sample
from galindex.model.fit import fit_model
from galindex.model.fitted import Fitted
from galindex.model.geometry import fit_geometry
from galindex.model.recipe import Recipe
from galindex.progress import log, progress
from galindex.store import vector_files
from galindex.store.edit import Edit
from galindex.store.writer import Writer

BLOCK_VALUES = 1 << 22


def refit(writer: Writer, recipe: Recipe, reading: Reading, choices: LabelChoices) -> None:
    """Searches use the previous model until the last step, which swaps the new one in whole."""
    rng = np.random.default_rng(recipe.seed)
    with writer.view() as view:
        manifest = view.manifest
        features, labels = training_sample(view, rng)
    model = fit_model(
        features, labels, recipe, family_columns(manifest.features, recipe.families), manifest.features
    )
    for note in model.notes:
        log.warning(note)
    sample = model.transform(features)
    geometry = fit_geometry(sample, rng)
    sketches = np.empty((manifest.rows, geometry.sketch(sample[:1]).shape[1]), dtype=np.float32)
    files = vector_files.create(writer.folder, sample.shape[1])
    step = max(1, BLOCK_VALUES // len(manifest.features))
    with progress("Indexing", manifest.rows) as advance:
        for first in range(0, manifest.rows, step):
            with writer.view() as view:
                vectors = model.transform(view.descriptors(range(first, min(first + step, manifest.rows))))
            vector_files.append(writer.folder, files, first, {"vectors": vectors})
            sketches[first : first + step] = geometry.sketch(vectors)
            advance(len(vectors))
    files, boxes = vector_files.with_sketches(writer.folder, files, sketches, np.arange(manifest.rows))
    fitted = Fitted(model, geometry, boxes, manifest.kinds)

    def install(edit: Edit) -> None:
        edit.set_model(fitted)
        edit.manifest.vectors, edit.manifest.recipe = files, recipe.model_dump(mode="json")
        edit.manifest.pipeline, edit.manifest.choices = (
            replace(manifest.pipeline, reading=reading.for_kinds(manifest.kinds)),
            choices,
        )

    writer.edit(install, publish=True)
