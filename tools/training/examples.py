"""Every image and its altered copies, as the networks' inputs."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from galindex.features.pipeline import Pipeline
from galindex.features.scene import Scene
from galindex.features.traits.inputs import Inputs, inputs_of
from galindex.images.cutout import Cutout
from galindex.images.loading import read_bytes
from tools.training.copies import altered
from tools.training.galaxies import Image, labelled_images, part_of
from tools.training.impostors import MAKERS

ORIGINAL, COPY, PAIR = -3, -2, -1  # other sources are places in `MAKERS`
PAIRS, BATCH = 9000, 500


class Examples(NamedTuple):
    """`image` is a place in `labelled_images`, where `source` is negative."""

    view: np.ndarray
    descriptors: np.ndarray
    imaging: np.ndarray
    image: np.ndarray
    source: np.ndarray


def copies_of(image: Image) -> int:
    """More for the few galaxies that experts described, and for the rare things that volunteers saw."""
    if image.survey == "gz2":
        return 3
    if image.survey != "zoo":
        return 22 if image.efigi else 8
    if not image.zoo["Class1.1"]:
        return 1
    return 20 if max(float(image.zoo[vote]) for vote in ("Class8.1", "Class8.6")) > 0.15 else 7


def examples(data: Path, folder: Path, seed: int) -> Examples:
    """Of all the galaxies that are not for the test. They are kept in `folder`, and made only once."""
    folder.mkdir(parents=True, exist_ok=True)
    plan = _plan(_images(data), np.random.default_rng(seed))
    batches = {folder / f"{seed}-{start}.npz": start for start in range(0, len(plan), BATCH)}
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=_one_thread) as pool:
        lacking = [(file, start) for file, start in batches.items() if not file.exists()]
        for job in [
            pool.submit(_save, data, file, [seed, at], plan[at : at + BATCH]) for file, at in lacking
        ]:
            job.result()
    whole = {name: folder / f"{seed}-{name}.npy" for name in Inputs._fields}
    for name, file in whole.items():
        if lacking or not file.exists():
            np.save(file, np.concatenate([np.load(batch)[name] for batch in batches]))
    return Examples._make([*(np.load(file, mmap_mode="r") for file in whole.values()), *np.array(plan).T])


def inputs_from(cutout: Cutout) -> Inputs:
    return inputs_of(Scene(cutout, Pipeline(())))


def _plan(images: list[Image], rng: np.random.Generator) -> list[tuple[int, int]]:
    usable = [place for place, image in enumerate(images) if part_of(image.galaxy) != "test"]
    plan = [(place, ORIGINAL) for place in usable]
    plan += [(place, COPY) for place in usable for _ in range(copies_of(images[place]))]
    plan += [
        (place, PAIR) for place in rng.choice([at for at in usable if images[at].survey == "zoo"], PAIRS)
    ]
    plan += [(0, source) for source, (_, count) in enumerate(MAKERS.values()) for _ in range(count)]
    return plan


def _one_thread() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _save(data: Path, file: Path, seed: list[int], plan: Sequence[tuple[int, int]]) -> None:
    images, rng, found = _images(data), np.random.default_rng(seed), []
    training = [image for image in images if part_of(image.galaxy) == "training"]
    wide, zoo = ([image for image in training if image.survey == survey] for survey in ("gz2", "zoo"))
    for place, source in plan:
        if source == ORIGINAL:
            cutout = read_bytes(images[place].path.read_bytes(), "", screen=False)
        elif source < 0:
            cutout = altered(images[place], rng, zoo[rng.integers(len(zoo))] if source == PAIR else None)
        else:
            cutout = [*MAKERS][source](data, wide, rng)
        found.append(inputs_from(cutout))
    views, descriptors, imaging = map(np.array, zip(*found, strict=True))
    np.savez(file, view=views.astype(np.float16), descriptors=descriptors, imaging=imaging)


_images = cache(labelled_images)
