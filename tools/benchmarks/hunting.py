"""Relevance feedback on rare EFIGI features, and how many planted faults `outliers` finds."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import galindex
from galindex.results import Outlier
from tools.benchmarks.common import print_table, run_parts
from tools.benchmarks.surveys import built

# The catalogue's columns serve as the judge. The index is fitted on `label` alone.
FEATURES = {
    "inner ring": "Inner_Ring >= 0.5",
    "outer ring": "Outer_Ring >= 0.5",
    "long bar": "Bar_Length >= 0.75",
    "strong dust": "Visible_Dust >= 0.75",
    "perturbation": "Perturbation >= 0.5",
}
MARKS, ROUNDS, STARTS = 20, 3, 50
WRONG_LABELS, PHOTOGRAPHS, COPIES = 100, 50, 50


def ids_passing(index: galindex.Index, where: str | None = None) -> list[str]:
    return sorted(galaxy.id for galaxy in index.browse(count=len(index), where=where).galaxies)


def hunt(index: galindex.Index, start: str, wanted: set[str]) -> list[float]:
    """Precision among the unseen galaxies of the first search, and after each round of marks."""
    seen: list[str] = []
    precisions = []
    for _ in range(ROUNDS + 1):
        like, unlike = [one for one in seen if one in wanted], [one for one in seen if one not in wanted]
        found = [one.id for one in index.search(id=start, like=like, unlike=unlike, k=MARKS).neighbours]
        precisions.append(len(wanted.intersection(found)) / MARKS)
        seen += found
    return precisions


def feedback(index: galindex.Index, starts: int, rng: np.random.Generator) -> None:
    lines = {}
    for name, where in FEATURES.items():
        wanted = ids_passing(index, where)
        hunts = [hunt(index, start, set(wanted)) for start in rng.permutation(wanted)[:starts]]
        lines[f"{name} (`{where}`)"] = np.array([len(wanted) / len(index), *np.mean(hunts, axis=0)])
    lines["mean"] = np.mean([*lines.values()], axis=0)
    print(
        f"Precision among the next {MARKS} unseen of {len(index):,} galaxies; {starts} hunts per feature.\n"
    )
    print_table(
        [
            "Feature",
            "Chance",
            "First search",
            *(f"After {MARKS * (n + 1)} marks" for n in range(ROUNDS)),
            "Gain",
        ],
        (
            [name, *(f"{share:.1%}" for share in line), f"{line[-1] / line[1]:.2f}×"]
            for name, line in lines.items()
        ),
    )


def recovered(name: str, planted: set[str], ranked: Sequence[Outlier]) -> list[object]:
    found = [outlier.id in planted for outlier in ranked]
    return [name, len(planted), *(sum(found[: times * len(planted)]) for times in (1, 2))]


def wrong_labels(efigi: Path, index: galindex.Index, rng: np.random.Generator) -> list[object]:
    """The model is fitted on the wrong labels too, as a user's would be."""
    labels = {galaxy.id: galaxy.label for galaxy in index.browse(count=len(index)).galaxies}
    planted, classes = rng.permutation(sorted(labels))[:WRONG_LABELS].tolist(), index.info()["classes"]
    for name in planted:
        labels[name] = rng.choice([other for other in classes if other != labels[name]])
    table = index.folder.with_name("wrong.csv")
    with open(table, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("id", "label"), *labels.items()])
    with galindex.build(efigi / "images", index=table.with_suffix(""), labels=table) as spoilt:
        ranked = spoilt.outliers(kind="mislabelled", count=2 * WRONG_LABELS).mislabelled
    return recovered("Labels changed to another class at random", set(planted), ranked)


def photographs(corel: Path, index: galindex.Index, rng: np.random.Generator) -> list[object]:
    """Each is cut to a cutout's size, so that its shape does not give it away."""
    folder = index.folder.with_name("photographs")
    folder.mkdir()
    size = Image.open(str(index.browse(count=1).galaxies[0].source)).size
    for file in rng.permutation(sorted(map(str, (corel / "images").iterdir())))[:PHOTOGRAPHS]:
        ImageOps.fit(Image.open(file), size).save(folder / f"photograph-{Path(file).stem}.png")
    planted = {file.stem for file in folder.iterdir()}
    index.ingest(folder)
    planted = {name for name in planted if name in index}
    ranked = index.outliers(kind="odd", count=2 * len(planted)).odd
    index.remove(planted)
    return recovered(f"Photographs (ingest refused {PHOTOGRAPHS - len(planted)} more)", planted, ranked)


def copies(index: galindex.Index, rng: np.random.Generator) -> list[object]:
    folder = index.folder.with_name("copies")
    folder.mkdir()
    for name in rng.permutation(ids_passing(index))[:COPIES]:
        Image.open(str(index.galaxy(name).source)).save(folder / f"copy-{name}.jpg", quality=90)
    index.ingest(folder)
    planted = {file.stem for file in folder.iterdir()}
    ranked = index.outliers(kind="duplicate", count=2 * COPIES).duplicate
    index.remove(planted)
    return recovered("Copies saved again as JPEG at quality 90", planted, ranked)


def hunts(data: Path, scratch: Path) -> None:
    feedback(built(data / "efigi", scratch, "descriptors", "label"), STARTS, np.random.default_rng(0))


def planted(data: Path, scratch: Path) -> None:
    efigi, rng = data / "efigi", np.random.default_rng(0)
    with galindex.build(efigi / "images", index=scratch / "planted", labels=efigi / "labels.csv") as index:
        rows = [wrong_labels(efigi, index, rng), photographs(data / "corel", index, rng), copies(index, rng)]
    print_table(["Planted", "N", "Found in the first N listed", "In the first 2N"], rows)


if __name__ == "__main__":
    run_parts(__doc__, {"hunts": hunts, "planted": planted})
