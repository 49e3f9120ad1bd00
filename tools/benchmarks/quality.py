"""How good the descriptors' neighbours are, beside DINOv2-small, and what each stage and family adds."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from galindex.evaluation.evaluate import retrieve, splits
from galindex.evaluation.labelled import LabelledSet
from galindex.evaluation.scores import Retrieved
from galindex.features.traits import FAMILIES
from galindex.model.classifier import UNLABELLED
from galindex.model.model import Model
from galindex.model.recipe import load_recipe
from tools.benchmarks.common import LABEL_COLUMNS, print_table, run_parts
from tools.benchmarks.dinov2 import cached_embeddings
from tools.benchmarks.surveys import (
    DEFAULT,
    FEATURES,
    Fit,
    K,
    attribute_gap,
    built,
    cell,
    cross_validated,
    fitter,
    labelled,
    scores,
    without,
)

HEADERS = [*LABEL_COLUMNS, "Attribute gap"]
UNMASKED = DEFAULT.changed(selection={"method": "none"})
PLAIN = UNMASKED.changed(normalisation={"learn_metric": False})
COSINE = PLAIN.changed(subject="vector", normalisation={"unit_length": True})
# DINOv2 does better on the middle of wide frames; galindex is given the whole frame.
CENTRAL_SHARE = {"gz2": 0.6}
SEEDS = range(5)

Load = Callable[[Path, str | None], LabelledSet]


def _line(name: str, data: Path, load: Load, fit: Fit) -> list[str]:
    cells = [cell(scores(cross_validated(load(data / survey, None), fit))) for survey in LABEL_COLUMNS]
    everything = load(data / "efigi", "label")
    return [
        name,
        *cells,
        f"{attribute_gap(data / 'efigi', everything, cross_validated(everything, fit)):.4f}",
    ]


def _loader(scratch: Path, config: str = "default") -> Load:
    return lambda survey, column: labelled(built(survey, scratch, config, column))


def peers(data: Path, scratch: Path) -> None:
    ours = _loader(scratch)

    def dinov2(survey: Path, column: str | None) -> LabelledSet:
        embeddings, galaxies = (
            cached_embeddings(survey, CENTRAL_SHARE.get(survey.name, 1)),
            ours(survey, column),
        )
        return dataclasses.replace(galaxies, features=np.array([embeddings[name] for name in galaxies.ids]))

    methods = [
        ("galindex's descriptors", ours, fitter()),
        ("The same, without labels", ours, fitter(supervised=False)),
        ("The same, `classifier: svm`", ours, fitter(DEFAULT.changed(classifier="svm"))),
        ("DINOv2-small, cosine", dinov2, fitter(COSINE, supervised=False)),
        ("DINOv2-small, with galindex's learned metric", dinov2, fitter(UNMASKED)),
        ("The 2017 paper, `--config paper`", _loader(scratch, "paper"), fitter(load_recipe("paper"))),
    ]
    print_table(["Method", *HEADERS], (_line(name, data, load, fit) for name, load, fit in methods))


def stages(data: Path, scratch: Path) -> None:
    methods = [
        ("Scaled features", fitter(PLAIN)),
        ("With the BSCA mask", fitter(DEFAULT.changed(normalisation={"learn_metric": False}))),
        ("With the learned metric, and no mask", fitter(UNMASKED)),
    ]
    print_table(["Stage", *HEADERS], (_line(name, data, _loader(scratch), fit) for name, fit in methods))


def families(data: Path, scratch: Path) -> None:
    """Precision without labels, which shows a family's worth most plainly."""

    def measure(offered: np.ndarray) -> np.ndarray:
        fit, load = fitter(supervised=False, offered=offered), _loader(scratch)
        precisions = [scores(cross_validated(load(data / name, None), fit))[2] for name in LABEL_COLUMNS]
        everything = load(data / "efigi", "label")
        return np.array(
            [*precisions, attribute_gap(data / "efigi", everything, cross_validated(everything, fit))]
        )

    whole, rows = measure(np.ones(len(FEATURES), dtype=bool)), []
    for name in FAMILIES:
        alone, added = measure(~without(name)), whole - measure(without(name))
        count = np.count_nonzero(~without(name))
        rows.append([f"`{name}`", count, cell(alone[:3]), cell(added[:3], 2), f"{added[3]:+.4f}"])
    print_table(["Family", "Features", "Precision alone", "Precision it adds", "Its effect on the gap"], rows)


def masks(data: Path, scratch: Path) -> None:
    rows = []
    for name in LABEL_COLUMNS:
        galaxies, found, sizes = labelled(built(data / name, scratch)), [], []
        for seed in SEEDS:
            rng, kept = np.random.default_rng(seed), list[int]()

            def chosen(
                features: np.ndarray, labels: np.ndarray, seed: int = seed, kept: list[int] = kept
            ) -> Model:
                model = fitter(DEFAULT.changed(seed=seed))(features, labels)
                kept.append(int(model.selected.sum()))
                return model

            bsca = scores(cross_validated(galaxies, chosen, seed))
            drawn = without("traits")
            drawn[drawn] = rng.permutation(drawn.sum()) < np.mean(kept)
            rivals = [fitter(UNMASKED.changed(seed=seed), offered=offered) for offered in (None, drawn)]
            found.append([bsca, *(scores(cross_validated(galaxies, fit, seed)) for fit in rivals)])
            sizes += kept
        rows.append(
            [name, f"{min(sizes)} to {max(sizes)}", *(cell(mean, 2) for mean in np.mean(found, axis=0))]
        )
    print_table(["Survey", "Features kept", "BSCA", "All features", "A random mask of that size"], rows)


def few_labels(data: Path, scratch: Path) -> None:
    """The model sees only some labels. Every label then scores the search, as if it had been given later."""

    def with_few(galaxies: LabelledSet, fit: Fit, count: int) -> np.ndarray:
        rng, found = np.random.default_rng(0), []
        for train, test in splits(galaxies, 5, rng):
            labels = galaxies.names[galaxies.classes[train]]
            labels[rng.permutation(len(train))[count:]] = UNLABELLED
            found.append(retrieve(galaxies, fit(galaxies.features[train], labels), train, test, K))
        return scores(Retrieved.joined(found))

    surveys = [labelled(built(data / name, scratch)) for name in LABEL_COLUMNS]
    cases = [
        ("Plain scaling", fitter(PLAIN), 0),
        *((f"{count:,}", fitter(), count) for count in (50, 200, 1000)),
    ]
    print_table(
        ["Labels", *LABEL_COLUMNS],
        (
            [name, *(cell(with_few(galaxies, fit, count)) for galaxies in surveys)]
            for name, fit, count in cases
        ),
    )


def trust(data: Path, scratch: Path) -> None:
    """Accuracy against size, signal-to-noise and the vote's confidence, as `evaluate` measures it."""
    rows = []
    for name in LABEL_COLUMNS:
        galaxies = labelled(built(data / name, scratch))
        found = cross_validated(galaxies, fitter())
        right, unanimous = (
            found.predicted == found.truth,
            (found.neighbours == found.predicted[:, None]).all(1),
        )
        quarters = [
            np.array_split(right[np.argsort(galaxies.quality[found.queries, by])], 4) for by in (0, 1)
        ]
        by_vote = [100 * share.mean() for share in (unanimous, right[unanimous], right[~unanimous])]
        rows.append(
            [name, *(cell([100 * part.mean() for part in parts], 0) for parts in quarters), cell(by_vote, 0)]
        )
    votes = "Votes unanimous / right if so / right if not"
    print_table(["Survey", "By quarter of size, small first", "By quarter of S/N, low first", votes], rows)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (peers, stages, families, masks, few_labels, trust)})
