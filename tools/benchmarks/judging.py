"""Hunts and labelling, with a catalogue in the user's place."""

import csv
import shutil
from functools import cache
from pathlib import Path

import numpy as np
from astropy.table import Table

import galindex
from galindex.explore.remaining import Remaining
from tools.benchmarks.common import print_table, run_parts
from tools.benchmarks.surveys import cell, radio_survey, unseen

# The first two are traits. The last is no look at all, so nothing can rank it.
QUARRIES = {
    "Rings": ("Class8.1", 0.3),
    "Mergers": ("Class8.6", 0.3),
    "Disturbed": ("Class8.3", 0.2),
    "Odd in some other way": ("Class8.5", 0.3),
    "An id that ends in 00 to 02": ("", 0),
}
EXAMPLES, SEEN_SHARE, BATCH, HUNTS, EXTRA_DRAWS = 3, 0.06, 15, 25, 100
LABELS, LABEL_BATCH, TRIALS = (15, 30, 60, 120, 240), 5, 20


def _judge(hunt: galindex.Hunt, wanted: set[str], count: int, *, random: bool = False) -> None:
    while count > 0:
        shown = {one.id for one in hunt.next(min(count, BATCH), random=random)}
        hunt.mark(sorted(shown & wanted), sorted(shown - wanted))
        count -= len(shown)


def _held(hunt: galindex.Hunt, wanted: set[str]) -> tuple[float, ...]:
    truth = len(wanted) - len(hunt.found())
    found: Remaining = hunt.remaining()
    return found.low <= truth <= found.high, truth, found.estimate or 0, found.low, found.high


def hunts(data: Path, scratch: Path) -> None:
    images = [one for one in unseen(data) if one.survey == "zoo" and one.zoo["Class8.1"]]
    index, rng, rows = (
        galindex.build([one.path for one in images], index=scratch / "hunts"),
        np.random.default_rng(0),
        [],
    )
    for name, (vote, share) in QUARRIES.items():
        wanted = {
            one.galaxy
            for one in images
            if (float(one.zoo[vote]) > share if vote else int(one.galaxy) % 100 < 3)
        }
        first, later = [], []
        for trial in range(HUNTS):
            hunt = index.hunt(f"{name} {trial}")
            hunt.mark(rng.choice(sorted(wanted), EXAMPLES, replace=False))
            _judge(hunt, wanted, round(SEEN_SHARE * len(index)) - EXAMPLES)
            first.append(_held(hunt, wanted))
            _judge(hunt, wanted, EXTRA_DRAWS, random=True)
            later.append(_held(hunt, wanted))
        cells = [
            f"{sum(one[0] for one in part)}; "
            + "{:.0f} / {:.0f} ({:.0f} to {:.0f})".format(*np.median(part, axis=0)[1:])
            for part in (first, later)
        ]
        rows.append([name, len(wanted), f"{1 - np.mean(first, axis=0)[1] / len(wanted):.0%}", *cells])
    print(f"{HUNTS} hunts each, among {len(index):,}. A cell is the intervals that held; truth / estimate.\n")
    print_table(["Wanted", "Count", "Found", "Remaining", f"After {EXTRA_DRAWS} more draws"], rows)


@cache
def _labels(survey: Path) -> dict[str, str]:
    with open(survey / "labels.csv", newline="", encoding="utf-8") as stream:
        return {row["id"]: row["label"] for row in csv.DictReader(stream) if row["label"]}


def _curve(
    folder: Path, truths: dict[str, str], tested: list[str], seed: int, *, is_chosen: bool
) -> list[float]:
    """The accuracy on `tested`, which are never labelled. Each trial is offered other galaxies."""
    with galindex.open(shutil.copytree(folder, folder.with_name("trial"))) as index:
        ids, curve, done = index.descriptors().ids, [], 0
        order = np.random.default_rng(seed).permutation(sorted({*ids} - {*tested})).tolist()
        index.ingest(labels=Table({"id": ids, "offered": np.isin(ids, order[: 2 * len(order) // 3])}))
        for count in LABELS:
            while done < count:
                size = min(LABEL_BATCH, count - done) if is_chosen else count - done
                shown = (
                    [one.id for one in index.to_label(size, where="offered == 1")]
                    if is_chosen
                    else order[done:count]
                )
                done += index.label({one: truths[one] for one in shown})
            curve.append(
                100 * float(np.mean([one.type == truths[one.query] for one in index.classify(ids=tested)]))
            )
    shutil.rmtree(index.folder)
    return curve


def labelling(data: Path, scratch: Path) -> None:
    rows, new = [], {one.path.stem for one in unseen(data)}
    for survey in (data / "gz2", data / "ngc", radio_survey(scratch / "radio", 2000, 2)):
        truths = _labels(survey)
        files = [file for file in sorted((survey / "images").iterdir()) if file.stem in truths]
        tested = [file.stem for file in files if file.stem in new] or [file.stem for file in files[:400]]
        folder = galindex.build(files, index=scratch / f"label-{survey.name}").folder
        curves = [
            np.mean(
                [_curve(folder, truths, tested, seed, is_chosen=is_chosen) for seed in range(TRIALS)], axis=0
            )
            for is_chosen in (True, False)
        ]
        rows.append([survey.name, *map(cell, np.transpose(curves))])
    print_table(["Chosen / at random", *(f"{count} labels" for count in LABELS)], rows)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (hunts, labelling)})
