"""The labelled surveys as the benchmarks use them: indexed once, and cross-validated on fixed folds."""

import csv
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from astropy.table import Table

import galindex
from galindex.evaluation.evaluate import retrieve, splits
from galindex.evaluation.labelled import LabelledSet, labelled_set
from galindex.evaluation.scores import Retrieved, headline
from galindex.features.families import family_columns, feature_names
from galindex.features.traits import FAMILIES
from galindex.model.fit import UNLABELLED, fit_model
from galindex.model.model import Model
from galindex.model.recipe import Recipe, load_recipe
from galindex.store.reader import Reader
from tools.benchmarks.common import LABEL_COLUMNS
from tools.training.galaxies import Image, labelled_images, part_of
from tools.truths import radio_source

K, FOLDS = 20, 5
DEFAULT = load_recipe("default")
FEATURES = feature_names(DEFAULT.families)
ATTRIBUTES = (
    *("Bulge_to_Total", "Arm_Strength", "Bar_Length", "Inner_Ring", "Perturbation", "Visible_Dust"),
    *("Flocculence", "Hot_Spots", "Inclination"),
)
Fit = Callable[[np.ndarray, np.ndarray], Model]


@cache
def built(survey: Path, scratch: Path, config: str = "default", column: str | None = None) -> galindex.Index:
    column = column or LABEL_COLUMNS[survey.name]
    folder = scratch / f"{survey.name}-{config}-{column}"
    table = survey / "labels.csv"
    if config == "descriptors":
        Path(config := str(scratch / "descriptors.yaml")).write_text(f"families: {[*FAMILIES]}")
    return galindex.build(survey / "images", index=folder, labels=table, label_column=column, config=config)


@contextmanager
def relabelled(index: galindex.Index, labels: Mapping[str, str]) -> Iterator[galindex.Index]:
    """A copy that has only these labels, and is fitted on them."""
    folder, ids = shutil.copytree(index.folder, index.folder.with_name("relabelled")), index.descriptors().ids
    with galindex.open(folder) as copy:
        copy.ingest(labels=Table({"id": ids, "label": [labels.get(one, "") for one in ids]}))
    with galindex.build(index=folder) as copy:
        yield copy
    shutil.rmtree(folder)


def radio_survey(folder: Path, count: int, seed: int) -> Path:
    """Simulated radio sources of three kinds, as pictures clipped at three times the noise."""
    (folder / "images").mkdir(parents=True)
    rng = np.random.default_rng(seed)
    ids, kinds = [f"radio{seed}-{n}" for n in range(count)], rng.choice(["double", "jets", "bent"], count)
    for name, kind in zip(ids, kinds, strict=True):
        sky = radio_source(kind, rng, 150)[0]
        cv2.imwrite(
            str(folder / "images" / f"{name}.png"), (255 * sky * (sky > 3) / sky.max()).astype(np.uint8)
        )
    Table({"id": ids, "label": kinds}).write(folder / "labels.csv")
    return folder


@cache
def labelled(index: galindex.Index) -> LabelledSet:
    with Reader(index.folder).snapshot() as snapshot:
        return labelled_set(snapshot, np.random.default_rng(0))


def fitter(
    recipe: Recipe = DEFAULT,
    *,
    supervised: bool = True,
    offered: np.ndarray | None = None,
    traits: bool = False,
) -> Fit:
    """The model has seen most of these galaxies, so `traits` is only for unseen queries."""

    def fit(features: np.ndarray, labels: np.ndarray) -> Model:
        columns = np.ones(features.shape[1], dtype=bool) if offered is None else offered
        names = FEATURES if features.shape[1] == len(FEATURES) else ()
        columns = columns & without("traits") if names and not traits else columns
        return fit_model(
            features, labels if supervised else np.full(len(labels), UNLABELLED), recipe, columns, names
        )

    return fit


@cache
def unseen(data: Path) -> list[Image]:
    """The images of the galaxies that neither the model's weights nor its settings saw."""
    return [image for image in labelled_images(data) if part_of(image.galaxy) == "test"]


def without(family: str) -> np.ndarray:
    return ~family_columns(FEATURES, [family])


def cross_validated(data: LabelledSet, fit: Fit, seed: int = 0) -> Retrieved:
    """On the folds of `galindex evaluate --seed SEED`."""
    found = []
    for train, test in splits(data, FOLDS, np.random.default_rng(seed)):
        model = fit(data.features[train], data.names[data.classes[train]])
        found.append(retrieve(data, model, train, test, K))
    return Retrieved.joined(found)


def scores(found: Retrieved) -> np.ndarray:
    """Accuracy, balanced accuracy and precision, in per cent."""
    values = headline(found)
    return 100 * np.array([values[name] for name in ("accuracy", "balanced_accuracy", "precision")])


def cell(values: Sequence[float] | np.ndarray, digits: int = 1) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


def attribute_gap(efigi: Path, data: LabelledSet, found: Retrieved) -> float:
    """The mean absolute difference between queries and neighbours, leaving out undetermined attributes."""
    with open(efigi / "labels.csv", newline="") as stream:
        table = {row["id"]: [float(row[name]) for name in ATTRIBUTES] for row in csv.DictReader(stream)}
    values = np.array([table[galaxy_id] for galaxy_id in data.ids])
    values[values < 0] = np.nan
    return float(np.nanmean(np.abs(values[found.rows] - values[found.queries, None])))
