"""`predict` and the vote, on galaxies that the trained model never saw."""

import csv
from functools import cache
from pathlib import Path

import numpy as np
from astropy.table import Table
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score

import galindex
from galindex.evaluation.column_scores import calibration_error
from galindex.model.scaling import fit_scaling
from galindex.store.reader import Reader
from tools.benchmarks.common import print_table, run_parts, seconds, shown
from tools.benchmarks.speed import grown
from tools.benchmarks.surveys import built, cell, radio_survey, relabelled, unseen, without
from tools.training.galaxies import labelled_images, part_of

NUMBERS = (("efigi", "T"), ("efigi", "Arm_Rotation"), ("efigi", "Contamination"), ("ngc", "maj_arcmin"))
FLAGS = (
    *(("efigi", "Bar_Length", 0.5), ("efigi", "Visible_Dust", 0.75), ("efigi", "Perturbation", 0.5)),
    *(("ngc", "maj_arcmin", 1.5), ("zoo", "unselected", 1)),
)
DRAWS, MOST_KNOWN = 10, 4000


@cache
def _table(survey: Path) -> dict[str, dict[str, str]]:
    with open(survey / "labels.csv", newline="", encoding="utf-8") as stream:
        return {row["id"]: row for row in csv.DictReader(stream)}


class _Column:
    """One column of a set. The index is told only the values that a trial learns from."""

    def __init__(self, data: Path, scratch: Path, survey: str, name: str, cut: float | None = None) -> None:
        self.index, table = built(data / survey, scratch, column="label"), _table(data / survey)
        described = self.index.descriptors()
        values = np.array([table[one][name] or "nan" for one in described.ids], float)
        has = values <= 10 if name == "T" else values >= 0
        self.ids, self.features = np.array(described.ids)[has], described.values[has]
        self.values = values[has] if cut is None else (values[has] >= cut).astype(float)
        is_new = np.isin(self.ids, [one.path.stem for one in unseen(data)])
        self.is_new = is_new & np.isin(self.ids, self.index.descriptors(where="withheld is None").ids)
        self.known = np.random.default_rng(0).permutation(np.flatnonzero(~is_new))[:MOST_KNOWN]

    def predicted(self, known: np.ndarray) -> np.ndarray:
        told = np.full(len(self.ids), np.nan)
        told[known] = self.values[known]
        self.index.ingest(labels=Table({"id": self.ids, "trial": told}))
        found = self.index.predict(column="trial", ids=self.ids[self.is_new]).columns
        self.index.ingest(labels=Table({"id": self.ids, "trial": np.nan * told}))
        return np.array([part for name, part in found.items() if name.startswith("trial")])

    def by_kernel_ridge(self) -> np.ndarray:
        features, values = self.features[:, without("traits")], self.values[self.known]
        scaled = fit_scaling(features[self.known], "robust")(features)
        ridge = KernelRidge(0.3, kernel="rbf", gamma=0.3 / scaled.var(axis=0).sum())
        return (
            ridge.fit(scaled[self.known], values - values.mean()).predict(scaled[self.is_new]) + values.mean()
        )


def columns(data: Path, scratch: Path) -> None:
    rng, rows = np.random.default_rng(0), []
    for survey, name in NUMBERS:
        column = _Column(data, scratch, survey, name)
        value, low, high = column.predicted(column.known)
        truths = column.values[column.is_new]
        radii = [column.index.galaxy(one).quality.radius or 0 for one in column.ids[column.is_new]]
        holds = (low <= truths) & (truths <= high)
        errors = [np.sqrt(np.mean((one - truths) ** 2)) for one in (value, column.by_kernel_ridge())]
        quarters = [100 * holds[part].mean() for part in np.array_split(np.argsort(radii), 4)]
        folded = column.index.evaluate(column=name, learn_from="T <= 10" if name == "T" else f"{name} >= 0")
        in_folds = cell([100 * one["coverage"] for one in folded.by_size], 0)
        rows.append([name, len(truths), cell(errors, 3), f"{holds.mean():.1%}", cell(quarters, 0), in_folds])
    print_table(
        ["Number", "Unseen", "rms: ours / ridge", "Coverage", "By quarter of size", "The same, on all"], rows
    )
    rows = []
    for survey, name, cut in FLAGS:
        column = _Column(data, scratch, survey, name, cut)
        truths, others = column.values[column.is_new], column.known
        [chances] = column.predicted(column.known)
        areas = [roc_auc_score(truths, one) for one in (chances, column.by_kernel_ridge())]
        drawn = [
            np.mean(
                [
                    calibration_error(truths, column.predicted(rng.permutation(others)[:count])[0])
                    for _ in range(DRAWS)
                ]
            )
            for count in (100, 1000)
        ]
        floor = np.mean([calibration_error(rng.random(len(truths)) < chances, chances) for _ in range(200)])
        rows.append([f"`{name} >= {cut}`", cell(areas, 3), *(f"{one:.3f}" for one in (*drawn, floor))])
    print_table(
        ["Condition", "AUC: ours / ridge", "Calibration, 100 values", "1,000", "Expected by chance"], rows
    )


def few_labels(data: Path, scratch: Path) -> None:
    """Labels are drawn from all of `gz2`; the queries are the other unseen galaxies."""
    table, rng, rows = _table(data / "gz2"), np.random.default_rng(0), []
    ids, new = built(data / "gz2", scratch).descriptors().ids, {one.path.stem for one in unseen(data)}
    for count in (20, 100, 1000):
        found = []
        for _ in range(DRAWS):
            known = rng.permutation(ids)[:count].tolist()
            asked = sorted(new.intersection(ids) - {*known})
            truths = np.array([table[one]["label"] for one in asked])
            with relabelled(
                built(data / "gz2", scratch), {one: table[one]["label"] for one in known}
            ) as index:
                suited, twenty = index.classify(ids=asked), index.classify(ids=asked, k=20)
            claims = [
                max(one.probabilities.items(), key=lambda pair: pair[1])
                for one in suited
                if one.probabilities
            ]
            names, chances = map(np.array, zip(*claims, strict=True))
            found.append(
                [
                    *(100 * np.mean([one.type for one in typed] == truths) for typed in (suited, twenty)),
                    calibration_error(names == truths[[bool(one.probabilities) for one in suited]], chances),
                ]
            )
        means = np.mean(found, axis=0)
        rows.append([count, f"{means[0]:.1f}", f"{means[1]:.1f}", f"{means[2]:.3f}"])
    print_table(["Labels", "Accuracy", "With `--k 20`", "Calibration error"], rows)


def other_samples(data: Path, scratch: Path) -> None:
    images, efigi = unseen(data), built(data / "efigi", scratch)
    smooth = [
        one.path
        for one in images
        if one.survey == "gz2" and "round" in _table(data / "gz2")[one.path.stem]["gz2_class"]
    ]
    typed = efigi.classify(smooth)
    spirals, withheld = (
        np.mean([one.type in kinds for one in typed]) for kinds in (("spiral", "edge-on spiral"), (None,))
    )
    print(
        f"Of {len(typed)} round, smooth `gz2` galaxies, {spirals:.1%} are spirals, {withheld:.1%} withheld."
    )

    seen = {
        one.galaxy: one.efigi["paper_type"]
        for one in labelled_images(data)
        if one.survey == "efigi" and part_of(one.galaxy) != "test"
    }
    twins = [
        one for one in images if one.survey == "ngc" and one.efigi.get("paper_type") and one.galaxy in efigi
    ]
    truths = np.array([one.efigi["paper_type"] for one in twins])
    with relabelled(efigi, seen) as index:
        every = index.classify([one.path for one in images if one.survey == "ngc"])
        frames, thumbnails = (
            [index.search(one.path) for one in twins],
            index.classify(ids=[one.galaxy for one in twins]),
        )
    right = [100 * np.mean([one.type for one in typed] == truths) for typed in (frames, thumbnails)]
    print(f"Of {len(every)} `ngc` images, {np.mean([not one.type for one in every]):.1%} are withheld.")
    print(f"Right for {len(twins)} twins, from `ngc` / `efigi`: {cell(right)}")

    radio, more = (radio_survey(scratch / f"radio{seed}", 1000, seed) for seed in (0, 1))
    with galindex.build(radio / "images", index=scratch / "radio", labels=radio / "labels.csv") as index:
        batches = {
            survey: [one.path for one in images if one.survey == survey] for survey in ("efigi", "gz2", "ngc")
        }
        print_table(
            ["Against simulated radio sources", "Withheld"],
            (
                [name, f"{np.mean([not one.type for one in index.classify(paths)]):.1%}"]
                for name, paths in (batches | {"Other such sources": [more / "images"]}).items()
            ),
        )


def speed(data: Path, scratch: Path) -> None:
    with galindex.open(grown(built(data / "efigi", scratch).folder, 1_000_000)) as index:
        with Reader(index.folder).snapshot() as snapshot:
            blocks = np.array_split(np.arange(len(index)), 1000)
            reading = seconds(lambda: [len(snapshot.descriptors(block.tolist())) for block in blocks], 3)
        work = seconds(lambda: index.predict(column="T"), 3)
    print(f"A million rows: {shown(work)}, {work / reading:.1f} times the {shown(reading)} of reading.")


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (columns, few_labels, other_samples, speed)})
