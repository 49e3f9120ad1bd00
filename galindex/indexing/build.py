"""What `build` and `ingest` do with an index that is new, unfinished or complete."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from galindex.catalogues.names import LabelChoices
from galindex.errors import BadImageError, GalindexError
from galindex.features.families import feature_names
from galindex.features.pipeline import STEPS_VERSION, Pipeline
from galindex.images.index_folders import has_store
from galindex.images.reading import Reading
from galindex.indexing.ingest import Ingestion
from galindex.indexing.own_labels import carry_over
from galindex.indexing.own_vectors import OwnVectors
from galindex.indexing.redescribe import redescribe
from galindex.indexing.report import IngestReport
from galindex.indexing.retrain import retrain_classifier
from galindex.indexing.upgrade import drafted, is_outdated, with_traits
from galindex.indexing.upkeep import keep_up
from galindex.inputs.inputs import Inputs
from galindex.inputs.options import InputOptions, PathLike, refuse_given
from galindex.progress import log
from galindex.store import layout
from galindex.store.layout import Manifest
from galindex.store.writer import Writer, published_manifest, writing

if TYPE_CHECKING:
    from galindex.model.recipe import Recipe

IMAGE_OPTIONS = ("hdu", "bands", "cut", "cutout_size", "pixel_scale", "labels_from_folders")


def build_index(
    folder: Path,
    paths: list[str],
    options: InputOptions,
    *,
    config: PathLike | None,
    seed: int | None,
    vectors: PathLike | np.ndarray | None,
    replace: bool,
    remeasure: bool,
) -> None:
    """Galaxies change only in a draft, so the index stays as it was until the new model is published."""
    from galindex.indexing.refit import refit

    if paths and vectors is not None:
        raise GalindexError("give images or `vectors=`, not both")
    remembered = published_manifest(folder)
    current = None if replace else remembered
    recipe = _recipe(config, seed, remembered, current, has_vectors=vectors is not None)
    if remeasure and recipe.subject == "vector":
        raise GalindexError("`remeasure=True` reads images again, and your own vectors have none")
    if config is not None:
        paths = paths or (recipe.sources if vectors is None else [])
        options = _completed(options, recipe)
    if not paths and vectors is None and current is None:
        if not replace and has_store(folder):
            raise GalindexError(f"no build of {folder} has finished; run it again with the same sources")
        raise GalindexError(f"nothing to build {folder} from: name a folder of cutouts, or give `vectors=`")

    may_upgrade = not remeasure and is_outdated(current, recipe)
    remeasure |= may_upgrade

    # A wrong path, table or matrix fails here, before any folder is made.
    inputs = _inputs(paths, options, remembered, recipe.classes, remeasure=remeasure)
    if current and not remeasure:
        _check_scale(options, current)
    if replace:
        inputs.reading = dataclasses.replace(inputs.reading, usual_bands=())
    if config is not None:  # its columns are for later tables too
        named = LabelChoices.named_in(vars(recipe))
        inputs.choices = inputs.choices.preceded_by(named).preceded_by(LabelChoices.named_in(options))
    own = None if vectors is None else OwnVectors(vectors, inputs)
    reading = _reading_to_remember(inputs) if paths else inputs.reading
    with writing(folder, create_for=paths) as writer:
        latest = published_manifest(folder)
        if (latest and (latest.recipe, latest.choices)) != (
            remembered and (remembered.recipe, remembered.choices)
        ):
            raise GalindexError(f"another command has just changed {folder}; run this one again")
        current = None if replace else latest
        if own:
            _start_draft(writer, current, inputs, [own.identity], Pipeline((), False), own.features)
            own.store(writer, _next_run(current), None)
        else:
            draft = partial(_draft_images, writer, current, inputs)
            recipe = drafted(
                draft, recipe, remeasure, may_stay=may_upgrade and not options.get("pixel_scale")
            )
        manifest = writer.manifest()
        if not manifest.count:
            raise GalindexError(f"{folder} holds no galaxies to fit on; `ingest` some first")
        if replace and latest:
            carry_over(writer)
        refit(writer, recipe, reading, inputs.choices)
        keep_up(writer)


def ingest_into(
    folder: Path,
    paths: list[str],
    options: InputOptions,
    vectors: PathLike | np.ndarray | None,
    restore: bool,
) -> IngestReport:
    if not paths and vectors is None and (restore or options.get("labels") is None):
        raise GalindexError("nothing to ingest: name images, or a table of labels with `labels=`")
    if vectors is not None and (paths or options.get("labels") is None):
        raise GalindexError("ingesting `vectors=` needs a table of their ids, with `labels=`, and no images")
    with writing(folder) as writer:
        with writer.view() as view:
            manifest, fitted = view.manifest, view.stored_model()
        inputs, has_images = (
            _inputs(paths, options, manifest, manifest.recipe["classes"]),
            manifest.pipeline.families,
        )
        _check_scale(options, manifest)
        if paths and not has_images:
            raise GalindexError(f"{folder} holds your own vectors, not images; add more with `vectors=`")
        if vectors is None:
            report = Ingestion(writer, inputs, _next_run(manifest), fitted, restore=restore).run()
        else:
            own = OwnVectors(vectors, inputs)
            if own.features != manifest.features:
                holds = "images" if has_images else f"vectors of {len(manifest.features)} dimensions"
                raise GalindexError(
                    f"{own.name} has {own.dimensions} dimensions, and the index holds {holds}"
                )
            report = own.store(writer, _next_run(manifest), fitted, restore=restore)
        retrain_classifier(writer)
        keep_up(writer)
    _note_left_out(report)
    return report


def _recipe(
    config: PathLike | None,
    seed: int | None,
    remembered: Manifest | None,
    current: Manifest | None,
    has_vectors: bool,
) -> "Recipe":
    """The index's own, or the config's. A config that does not state the seed or the classes keeps them."""
    from galindex.model.recipe import Recipe, load_recipe

    if config is None and remembered:
        recipe = Recipe.model_validate(remembered.recipe)
        recipe = recipe.changed(subject="galaxy") if recipe.subject == "vector" else recipe
        recipe = with_traits(recipe) if remembered.pipeline.steps < STEPS_VERSION else recipe
    else:
        kept = (
            {"seed": remembered.recipe["seed"], "classes": current and current.recipe["classes"]}
            if remembered
            else {}
        )
        recipe = load_recipe("default" if config is None else config, kept)
    recipe = recipe if seed is None else recipe.changed(seed=seed)
    if has_vectors or (current and not current.pipeline.families):
        return recipe.changed(subject="vector")
    if recipe.subject == "vector":
        raise GalindexError(f"config {recipe.name}: the subject `vector` needs `vectors=`")
    return recipe


def _completed(options: InputOptions, recipe: "Recipe") -> InputOptions:
    """With the config's table and columns, where the command names none."""
    table = recipe.labels if options.get("labels") is None else options["labels"]
    if table is None:
        return options
    return options | {
        "labels": table,
        "id_column": options.get("id_column") or recipe.id_column,
        "label_column": options.get("label_column") or recipe.label_column,
    }


def _inputs(
    paths: list[str],
    options: InputOptions,
    remembered: Manifest | None,
    classes: dict[str, tuple[float, float]] | None,
    *,
    remeasure: bool = False,
) -> Inputs:
    if not paths:
        refuse_given(
            {name: options.get(name) for name in IMAGE_OPTIONS},
            "says how to read images, and none are named; give the sources too",
            besides=["pixel_scale"] if remeasure else (),
        )
    inputs = Inputs(paths, options, remembered, classes)
    if inputs.catalogue and len(inputs.catalogue.classes) > layout.MAX_CLASSES:
        raise GalindexError(f"{inputs.catalogue.name}: its labels make {layout.TOO_MANY_CLASSES}")
    return inputs


def _check_scale(options: InputOptions, manifest: Manifest) -> None:
    if options.get("pixel_scale") and not manifest.pipeline.measures_all:
        raise GalindexError(
            "this index has no sizes on the sky for `pixel_scale=`; one of release 0.1 gains them by "
            "`build()`"
        )


def _reading_to_remember(inputs: Inputs) -> Reading:
    sources = inputs.sources()
    if not inputs.reading.cut or inputs.reading.field_side:
        return inputs.reading
    from galindex.images.fields import longest_side

    first = next((source for source in sources if not isinstance(source, BadImageError)), None)
    return inputs.reading.for_fields_like(longest_side(first)) if first else inputs.reading


def _draft_images(
    writer: Writer, current: Manifest | None, inputs: Inputs, recipe: "Recipe", remeasure: bool
) -> None:
    reading = current.pipeline.reading if current else Reading()
    steps = current.pipeline.steps if current and not remeasure else STEPS_VERSION
    pipeline = Pipeline(tuple(recipe.families), recipe.subject == "galaxy", reading, recipe.stretch, steps)
    if current and (recipe.subject == "vector" or (current.pipeline.covers(pipeline) and not remeasure)):
        pipeline, features = current.pipeline, current.features
    else:
        features = feature_names(pipeline.families)
    _start_draft(writer, current, inputs, inputs.paths, pipeline, features, remeasure)
    # The sources come first, so that images which have moved within them are found.
    if inputs.paths or inputs.catalogue is not None:
        report = Ingestion(writer, inputs, _next_run(current), None).run()
        log.info(f"Images: {report}.")
        _note_left_out(report)
    if current and (remeasure or pipeline != current.pipeline):
        redescribe(writer, inputs)


def _start_draft(
    writer: Writer,
    current: Manifest | None,
    inputs: Inputs,
    sources: Sequence[str],
    pipeline: Pipeline,
    features: list[str],
    remeasure: bool = False,
) -> None:
    # Equal for two runs of one command, so that a draft never carries over what another command put in.
    table = inputs.table_path or inputs.catalogue is not None
    choices = dataclasses.replace(inputs.choices, tables=[])
    command = sorted(sources), table, inputs.reading, choices, inputs.classes, pipeline, features, remeasure
    purpose = layout.text_key(repr(command)).hex()
    if current is None:
        writer.start_empty(pipeline, features, purpose)
    else:
        _refuse_other_sources(writer, sources)
        writer.start_copy(
            purpose,
            (pipeline, features)
            if pipeline.families and (remeasure or pipeline != current.pipeline)
            else None,
        )


def _note_left_out(report: IngestReport) -> None:
    if report.left_out:
        log.info(
            "Removed galaxies stay out until their pictures change; `ingest(restore=True)` takes them back."
        )


def _next_run(published: Manifest | None) -> int:
    return published.run + 1 if published else 1


def _refuse_other_sources(writer: Writer, names: Sequence[str]) -> None:
    with writer.view() as view:
        other = next((name for name in names if not view.has_source(name)), None)
    if other:
        raise GalindexError(
            f"{writer.folder} was built from other sources than {other}. Add to it with `ingest`, "
            "build another index with `index=`, or discard this one with `replace=True`"
        )
