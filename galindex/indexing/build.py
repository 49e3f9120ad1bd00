"""What `build` and `ingest` do with an index that is new, unfinished or complete."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from galindex.describing.families import feature_names
from galindex.describing.workers import Job
from galindex.errors import GalindexError
from galindex.indexing.ingest import Ingestion
from galindex.indexing.own_vectors import OwnVectors
from galindex.indexing.records import TableScope
from galindex.indexing.redescribe import redescribe
from galindex.inputs import InputOptions, Inputs, PathLike
from galindex.progress import log
from galindex.results import IngestReport
from galindex.searching.fitted import Fitted
from galindex.searching.vote import DEFAULT_K, small_class_note
from galindex.storage import environment, layout
from galindex.storage.layout import Manifest
from galindex.storage.writer import Writer, published_manifest, writing

if TYPE_CHECKING:
    from galindex.recipe import Recipe


def build_index(
    folder: Path,
    paths: list[str],
    options: InputOptions,
    *,
    config: PathLike | None,
    seed: int | None,
    vectors: PathLike | np.ndarray | None,
    replace: bool,
) -> None:
    """Galaxies change only in a draft, so the index stays as it was until the new model is published."""
    from galindex.indexing.refit import refit
    from galindex.recipe import load_recipe

    if paths and vectors is not None:
        raise GalindexError("give images or --vectors, not both")
    named = None if config is None else load_recipe(config)
    if named and vectors is None and not paths:
        paths = named.sources
    if named and named.labels and options.get("labels") is None:
        columns = {key: options.get(key) or getattr(named, key) for key in ("id_column", "label_column")}
        options = {**options, "labels": named.labels, **columns}  # type: ignore[typeddict-item]
    earlier = None if replace else published_manifest(folder)
    if not paths and vectors is None and earlier is None:
        if not replace and os.path.exists(environment.data_file(folder)):
            raise GalindexError(f"no build of {folder} has finished; run it again with the same sources")
        raise GalindexError(f"nothing to build {folder} from: name a folder of cutouts, or give --vectors")
    recipe = _recipe(named, earlier, seed, has_vectors=vectors is not None)

    # A wrong path, table or matrix fails here, before any folder is made.
    inputs = Inputs(paths, options, recipe.classes)
    own = None if vectors is None else OwnVectors(vectors, inputs.catalogue)
    TableScope.of(inputs.catalogue)
    if paths:
        inputs.sources()
    with writing(folder, create_for=paths) as writer:
        current = None if replace else published_manifest(folder)
        if (current and current.recipe) != (earlier and earlier.recipe):
            raise GalindexError(f"another build of {folder} has just finished; run this one again")
        if own:
            _draft_vectors(writer, current, inputs, own)
        else:
            _draft_images(writer, current, inputs, recipe)
        manifest = writer.manifest()
        if not manifest.count:
            raise GalindexError(f"{folder} holds no galaxies to fit on; `ingest` some first")
        refit(writer, recipe)
    if note := small_class_note(manifest.classes, DEFAULT_K):
        log.warning(note)


def ingest_into(
    folder: Path, paths: list[str], options: InputOptions, vectors: PathLike | np.ndarray | None
) -> IngestReport:
    if not paths and vectors is None and options.get("labels") is None:
        raise GalindexError("nothing to ingest: name images, or a table of labels with --labels")
    if vectors is not None and (paths or options.get("labels") is None):
        raise GalindexError("ingesting --vectors needs a table of their ids, with --labels, and no images")
    with writing(folder) as writer:
        with writer.view() as view:
            manifest, fitted = view.manifest, Fitted.from_arrays(view.model_arrays())
        inputs = Inputs(paths, options, manifest.recipe["classes"])
        if paths and not manifest.families:
            raise GalindexError(f"{folder} holds your own vectors, not images; add more with --vectors")
        if vectors is None:
            job = Job(manifest.families, manifest.recipe["subject"] == "galaxy")
            return Ingestion(writer, inputs, job, _next_run(manifest), fitted).run()
        own = OwnVectors(vectors, inputs.catalogue)
        if own.features != manifest.features:
            holds = "images" if manifest.families else f"vectors of {len(manifest.features)} dimensions"
            raise GalindexError(f"{own.name} has {own.dimensions} dimensions, and the index holds {holds}")
        return own.store(writer, _next_run(manifest), fitted)


def _recipe(
    named: "Recipe | None", current: Manifest | None, seed: int | None, has_vectors: bool
) -> "Recipe":
    from galindex.recipe import Recipe, load_recipe

    recipe = named or (Recipe.model_validate(current.recipe) if current else load_recipe("default"))
    recipe = recipe if seed is None else recipe.changed(seed=seed)
    if has_vectors or (current and not current.families):
        return recipe.changed(subject="vector")
    if recipe.subject == "vector":
        raise GalindexError(f"config {recipe.name}: the subject `vector` needs --vectors")
    return recipe


def _draft_images(writer: Writer, current: Manifest | None, inputs: Inputs, recipe: "Recipe") -> None:
    suffices = current is not None and (
        recipe.subject == "vector"
        or (set(recipe.families) <= set(current.families) and recipe.subject == current.recipe["subject"])
    )
    families = current.families if current and suffices else recipe.families
    features = current.features if current and suffices else feature_names(families)
    job = Job(families, recipe.subject == "galaxy")
    purpose = _purpose(inputs, features, recipe.subject)
    if current is None:
        writer.start_empty(families, features, purpose)
    else:
        _refuse_other_sources(writer, inputs.paths)
        writer.start_copy(purpose, None if suffices else (families, features))
    # The sources come first, so that images which have moved within them are found.
    if inputs.paths or inputs.catalogue is not None:
        log.info(f"Images: {Ingestion(writer, inputs, job, _next_run(current), None).run()}.")
    if current and not suffices:
        redescribe(writer, job, inputs.options)


def _draft_vectors(writer: Writer, current: Manifest | None, inputs: Inputs, own: OwnVectors) -> None:
    purpose = _purpose(inputs, own.identity)
    if current is None:
        writer.start_empty([], own.features, purpose)
    else:
        _refuse_other_sources(writer, [own.identity])
        writer.start_copy(purpose)
    own.store(writer, _next_run(current), None)


def _purpose(inputs: Inputs, *settings: object) -> str:
    """Equal for two runs of one command, so that a draft never carries over what another command put in."""
    options = inputs.options
    table = options.get("labels")
    table = os.path.abspath(table) if isinstance(table, str | os.PathLike) else table is not None
    reading = [
        options.get(name) for name in ("id_column", "label_column", "hdu", "bands", "cut", "cutout_size")
    ]
    labelling = table, bool(options.get("labels_from_folders")), inputs.classes
    return layout.text_key(repr((sorted(inputs.paths), reading, labelling, settings))).hex()


def _next_run(published: Manifest | None) -> int:
    return published.run + 1 if published else 1


def _refuse_other_sources(writer: Writer, names: Sequence[str]) -> None:
    with writer.view() as view:
        other = next((name for name in names if not view.has_source(name)), None)
    if other:
        raise GalindexError(
            f"{writer.folder} was built from other sources than {other}. Add to it with `ingest`, "
            "build another index with --index, or discard this one with --replace"
        )
