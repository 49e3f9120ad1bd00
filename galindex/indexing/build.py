"""What `build` and `ingest` do with an index that is new, unfinished or complete."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from xxhash import xxh3_64_hexdigest

from galindex.describing.families import feature_names
from galindex.describing.workers import Job
from galindex.errors import GalindexError
from galindex.indexing.ingest import Ingestion
from galindex.indexing.inputs import InputOptions, Inputs, PathLike
from galindex.indexing.redescribe import redescribe
from galindex.progress import log
from galindex.results import IngestReport
from galindex.searching.fitted import Fitted
from galindex.searching.vote import DEFAULT_K, small_class_note
from galindex.storage import environment, layout
from galindex.storage.layout import Manifest
from galindex.storage.writer import Writer, writing

if TYPE_CHECKING:
    from galindex.indexing.own_vectors import OwnVectors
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
    has_input = bool(paths) or vectors is not None
    if not has_input and (replace or not environment.data_file(folder).exists()):
        raise GalindexError(f"nothing to build {folder} from: name a folder of cutouts, or give --vectors")
    if paths and not options.get("cut"):
        next(Inputs(paths, options).sources(), None)  # a wrong path fails before any folder is made

    with writing(folder, create=True) as writer:
        current = None if replace else writer.manifest(layout.PUBLISHED)
        if current is None and not has_input:
            raise GalindexError(f"no build of {folder} has finished; run it again with the same sources")
        recipe = named or _recipe_of(current)
        recipe = recipe if seed is None else recipe.changed(seed=seed)
        if vectors is not None or (current and not current.families):
            recipe = recipe.changed(subject="vector")
        elif recipe.subject == "vector":
            raise GalindexError(f"config {recipe.name}: the subject `vector` needs --vectors")
        inputs = Inputs(paths, options, recipe.classes)
        if vectors is not None:
            _build_from_vectors(writer, current, _own_vectors(vectors, inputs))
        elif current is None:
            _start(writer, recipe.families, feature_names(recipe.families), paths)
            _store_images(writer, inputs, recipe.subject, any_kind=True)
        else:
            _continue(writer, current, inputs, recipe)
        manifest = writer.manifest()
        assert manifest is not None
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
    with writing(folder) as writer:
        with writer.view() as view:
            manifest = view.manifest
        inputs = Inputs(paths, options, manifest.recipe["classes"])
        if vectors is None:
            return _store_images(writer, inputs, manifest.recipe["subject"], any_kind=False)
        own = _own_vectors(vectors, inputs)
        if manifest.families or own.dimensions != len(manifest.features):
            holds = "images" if manifest.families else f"vectors of {len(manifest.features)} dimensions"
            raise GalindexError(f"{own.name} has {own.dimensions} dimensions, and the index holds {holds}")
        if paths or inputs.catalogue is None:
            raise GalindexError(
                "ingesting --vectors needs a table of their ids, with --labels, and no images"
            )
        return own.store(writer, _fitted(writer))


def _recipe_of(current: Manifest | None) -> "Recipe":
    from galindex.recipe import Recipe, load_recipe

    return Recipe.model_validate(current.recipe) if current else load_recipe("default")


def _own_vectors(vectors: PathLike | np.ndarray, inputs: Inputs) -> "OwnVectors":
    from galindex.indexing.own_vectors import OwnVectors

    return OwnVectors(vectors, inputs.catalogue)


def _fitted(writer: Writer) -> Fitted | None:
    with writer.view() as view:
        return Fitted.from_arrays(view.model_arrays()) if view.manifest.vectors else None


def _start(writer: Writer, families: list[str], features: list[str], names: list[str]) -> None:
    writer.start_draft(families, features, xxh3_64_hexdigest(ascii(sorted(names)).encode()))


def _refuse_other_sources(writer: Writer, names: Sequence[str]) -> None:
    with writer.view() as view:
        known = set(view.sources())
    if other := [name for name in names if name not in known]:
        raise GalindexError(
            f"{writer.folder} was built from other sources than {other[0]}. Add to it with `ingest`, "
            "build another index with --index, or discard this one with --replace"
        )


def _store_images(writer: Writer, inputs: Inputs, subject: str, *, any_kind: bool) -> IngestReport:
    manifest = writer.manifest()
    assert manifest is not None
    if inputs.paths and not manifest.families:
        raise GalindexError(f"{writer.folder} holds your own vectors, not images; add more with --vectors")
    job = Job(manifest.families, subject == "galaxy")
    report = Ingestion(writer, inputs, job, _fitted(writer), any_kind).run()
    if any_kind:
        log.info(f"Images: {report}.")
    return report


def _continue(writer: Writer, current: Manifest, inputs: Inputs, recipe: "Recipe") -> None:
    """Bring an existing index up to date with its sources and its recipe."""
    _refuse_other_sources(writer, inputs.paths)
    if current.families and not set(recipe.families) <= set(current.families):
        redescribe(writer, Job(recipe.families, recipe.subject == "galaxy"), inputs.options)
    if inputs.paths or inputs.catalogue is not None:
        _store_images(writer, inputs, recipe.subject, any_kind=True)


def _build_from_vectors(writer: Writer, current: Manifest | None, own: "OwnVectors") -> None:
    from galindex.indexing.own_vectors import vector_features

    features = vector_features(own.dimensions)
    if current is None:
        _start(writer, [], features, [own.identity])
    else:
        _refuse_other_sources(writer, [own.identity])
    own.store(writer, _fitted(writer))
    writer.edit(lambda edit: edit.add_sources([own.identity]))
