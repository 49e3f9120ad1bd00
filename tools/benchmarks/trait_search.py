"""What the traits add to a search. Every query is a galaxy that the model never saw."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from astropy.stats import mad_std

import galindex
from galindex.evaluation.scores import Retrieved
from galindex.features.describe import describe
from galindex.features.pipeline import Pipeline
from galindex.images.cutout import Cutout
from galindex.images.discovery import discover
from galindex.images.loading import read
from galindex.images.source import Source
from galindex.model.classifier import winners
from galindex.model.model import Model
from galindex.neighbours.exact import Space, nearest
from galindex.simulation import TYPES, simulate_flux
from tools.benchmarks.common import LABEL_COLUMNS, print_table, run_parts
from tools.benchmarks.surveys import (
    DEFAULT,
    K,
    attribute_gap,
    built,
    cell,
    cross_validated,
    fitter,
    labelled,
    scores,
    unseen,
)
from tools.benchmarks.traits import KINDS, SEED, as_given
from tools.training.copies import SKY_NOISE
from tools.training.galaxies import Image, labelled_images, part_of
from tools.training.renderings import RENDERINGS, as_linear, as_picture, in_grey

RECIPES = {"Descriptors alone": False, "With traits": True}
SIMULATED, SIMULATED_GAIN = 500, 4  # which brings simulated flux to the surveys' units


def _features(cutouts: Iterable[Cutout]) -> np.ndarray:
    return np.array([describe(cutout, Pipeline(tuple(DEFAULT.families))).features for cutout in cutouts])


@cache
def _own(data: Path, survey: str) -> tuple[list[Image], np.ndarray, np.ndarray]:
    """A set's images, their features, and which are unseen."""
    images = [image for image in labelled_images(data) if image.survey == survey]
    return (
        images,
        _features(map(as_given, images)),
        np.array([part_of(one.galaxy) == "test" for one in images]),
    )


def _unlabelled(indexed: np.ndarray, traits: bool) -> Model:
    return fitter(supervised=False, traits=traits)(indexed, np.empty(len(indexed)))


def _rows(model: Model, indexed: np.ndarray, queries: np.ndarray, k: int = K) -> np.ndarray:
    return nearest(Space(model.transform(indexed)), model.transform(queries), k).rows


def _vote(indexed: np.ndarray, labels: np.ndarray, traits: bool, *queries: np.ndarray) -> list[np.ndarray]:
    model, (names, classes) = fitter(traits=traits)(indexed, labels), np.unique(labels, return_inverse=True)
    return [names[winners(classes[_rows(model, indexed, one)])] for one in queries]


def types(data: Path, scratch: Path) -> None:
    """The cross-validation of `evaluate`, scored apart for the queries that the model did and did not see."""
    ids, rows, gains = {image.path.stem for image in unseen(data)}, [], {}
    for supervised in (True, False):
        for name, traits in RECIPES.items():
            cells = []
            for survey, column in (*((survey, None) for survey in LABEL_COLUMNS), ("efigi", "label")):
                galaxies = labelled(built(data / survey, scratch, column=column))
                found = cross_validated(galaxies, fitter(supervised=supervised, traits=traits))
                is_new = np.isin(galaxies.ids, [*ids])[found.queries]
                new, old = (Retrieved._make(part[rows] for part in found) for rows in (is_new, ~is_new))
                cells.append(
                    f"{attribute_gap(data / survey, galaxies, new):.4f}" if column else cell(scores(new))
                )
                if supervised:
                    gains[survey, column, traits] = (is_new.sum(), scores(old)[0], scores(new)[0])
            rows.append([name + ("" if supervised else ", no labels"), *cells])
    print_table(["Searched vector", *LABEL_COLUMNS, "Attribute gap"], rows)
    print_table(
        ["Set", "Unseen queries", "Accuracy on seen / unseen, with traits", "The same, descriptors alone"],
        (
            [f"{survey} {column or ''}", count, cell(pair), cell(gains[survey, column, False][1:])]
            for (survey, column, traits), (count, *pair) in gains.items()
            if traits
        ),
    )


def look_alikes(data: Path, scratch: Path) -> None:
    (zoo, features, is_new), (efigi, thumbnails, _), (ngc, frames, is_new_ngc) = (
        _own(data, name) for name in ("zoo", "efigi", "ngc")
    )
    is_plain, labels = (
        np.array([one.zoo["unselected"] == "1" for one in zoo]),
        np.array([one.zoo["label"] for one in zoo]),
    )
    places = {one.galaxy: place for place, one in enumerate(efigi)}
    twins = np.array([places.get(one.galaxy, -1) for one in ngc])
    asked, rows = is_new_ngc & (twins >= 0), dict[str, list[str]]()
    for traits in RECIPES.values():
        found, indexed = {}, is_plain & ~is_new
        model = _unlabelled(features[indexed], traits)
        for name, vote in (("Rings", "Class8.1"), ("Mergers", "Class8.6")):
            has = np.array([float(one.zoo[vote] or 0) > 0.3 for one in zoo])
            for kind, queries in (("unselected", has & is_new & is_plain), ("in all", has & is_new)):
                found[f"{name} among the neighbours of {queries.sum()} {kind}"] = has[indexed][
                    _rows(model, features[indexed], features[queries])
                ].mean()
        first = _rows(_unlabelled(thumbnails, traits), thumbnails, frames[asked], 1)[:, 0]
        found[f"Twin found first, of {asked.sum()} among {len(efigi):,}"] = np.mean(first == twins[asked])
        known, queries = (labels != "") & ~is_new, (labels != "") & is_new
        [voted] = _vote(features[known], labels[known], traits, features[queries])
        found[f"Five classes by the vote, of {queries.sum():,}"] = np.mean(voted == labels[queries])
        for name, share in found.items():
            rows[name] = [*rows.get(name, [name]), f"{share:.1%}"]
    print_table(["Measure", *RECIPES], rows.values())


def kinds(data: Path, scratch: Path) -> None:
    """Real galaxies, turned into each kind of image. A cell is the accuracy / own image found first."""
    images = [one for one in labelled_images(data) if one.survey == "efigi" and one.efigi["paper_type"]]
    labels, is_new = (
        np.array([one.efigi["paper_type"] for one in images]),
        np.array([part_of(one.galaxy) == "test" for one in images]),
    )
    rng = np.random.default_rng(SEED)
    features = {name: _features(change(image, rng) for image in images) for name, change in KINDS.items()}

    def row(name: str) -> list[str]:
        indexed, queries = features[name], [other[is_new] for other in features.values()]
        model, votes = _unlabelled(indexed, True), _vote(indexed[~is_new], labels[~is_new], True, *queries)
        firsts = [_rows(model, indexed, one, 1)[:, 0] == np.flatnonzero(is_new) for one in queries]
        return [
            name,
            *(
                cell([100 * np.mean(vote == labels[is_new]), 100 * first.mean()], 0)
                for vote, first in zip(votes, firsts, strict=True)
            ),
        ]

    print_table(["Index", *KINDS], map(row, KINDS))


def _in_lupton_grey(pixels: np.ndarray, rng: np.random.Generator) -> Cutout:
    """The formula wants nanomaggies, so the flux is scaled to the noise of SDSS's pictures."""
    flux = (pixels - np.median(pixels)) * np.float32(SKY_NOISE / mad_std(pixels))
    return as_picture(in_grey(RENDERINGS["lupton"](flux.repeat(3, axis=2), rng), rng), rng)


def rendered(data: Path, scratch: Path) -> None:
    """Flux that never was a picture, and its renderings: how often a query finds its own galaxy first."""
    rng = np.random.default_rng(SEED)
    fluxes = [SIMULATED_GAIN * simulate_flux(TYPES[number % 4], rng) for number in range(SIMULATED)]
    flux, rows = _features(map(as_linear, fluxes)), []
    for name in ("lupton", "legacy", "zoo_decals", "panstarrs"):
        pictures = [RENDERINGS[name](one, rng) for one in fluxes]
        colour, grey = (
            _features(as_picture(change(one, rng), rng) for one in pictures)
            for change in (lambda one, _: one, in_grey)
        )
        pairs = ((flux, colour), (colour, flux), (colour, grey))
        rows.append(
            [
                f"`{name}`",
                *(
                    cell(
                        [
                            100
                            * np.mean(
                                _rows(_unlabelled(indexed, traits), indexed, queries, 1)[:, 0]
                                == np.arange(SIMULATED)
                            )
                            for traits in (False, True)
                        ],
                        0,
                    )
                    for indexed, queries in pairs
                ),
            ]
        )
    print_table(
        ["Rendering", "Picture in a flux index", "Flux in a picture index", "Grey in a colour index"], rows
    )

    sdss = [one for one in discover([data / "fits" / "sdss" / "G*"]) if isinstance(one, Source)]
    with galindex.build(data / "fits" / "kids", index=scratch / "kids") as index:
        for kind in ("flux", "pictures"):
            ranks = []
            for source in sdss:
                cutout = read(source)
                cutout = cutout if kind == "flux" else _in_lupton_grey(cutout.pixels, rng)
                ranks.append([one.id for one in index.search(cutout, k=10).neighbours].index(source.id) + 1)
            print(f"Rank of the KiDS twin among ten, for SDSS {kind}: {sorted(ranks)}")


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (types, look_alikes, kinds, rendered)})
