"""Teachers, which answer every question for every galaxy without having seen it.

The shipped network learns mostly from their answers. They hold nothing of one galaxy's own labels for it
to learn by heart, and as they are there for every set alike, it gains nothing by telling the sets apart.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from tools.training.answers import QUESTIONS, WEIGHTS
from tools.training.examples import PAIR
from tools.training.lessons import Lessons
from tools.training.networks import POOLED, Convolutional, Dense, Schedule, predict, train

FOLDS = 4
ON_VIEWS, ON_DESCRIPTORS = Schedule(700_000, 96, 3e-3, 0.2), Schedule(1_200_000, 256, 3e-3, 0.3)
DESCRIPTOR_NOISE = 0.55


def opinions(data: Path, folder: Path, seed: int) -> dict[str, np.ndarray]:
    """Each teacher's log odds for each real example."""
    jobs = {
        (kind, fold): folder / f"{seed}-{kind}-teacher-{fold}.npy"
        for kind in ("descriptors", "view")
        for fold in range(FOLDS)
    }
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for job in [
            pool.submit(_teach, data, file, seed, *key) for key, file in jobs.items() if not file.exists()
        ]:
            job.result()
    return {kind: np.sum([np.load(jobs[kind, fold]) for fold in range(FOLDS)], axis=0) for kind, _ in jobs}


def _teach(data: Path, file: Path, seed: int, kind: str, fold: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed * FOLDS + fold)
    lessons = Lessons(data, file.parent, seed)
    network: torch.nn.Module
    if kind == "view":
        inputs, schedule = lessons.examples.view, ON_VIEWS
        network = Convolutional(Dense((POOLED, 256, 128, len(QUESTIONS)), 0, 0.05))
    else:
        inputs, schedule = lessons.descriptors, ON_DESCRIPTORS
        network = Dense((inputs.shape[1], 512, 256, len(QUESTIONS)), DESCRIPTOR_NOISE, 0.05)
    is_held = lessons.folds(FOLDS) == fold
    rows = np.flatnonzero((lessons.examples.source <= PAIR) & ~is_held)
    rows = np.concatenate([rows, rows[lessons.is_original[rows]]])
    train(network, [inputs], lessons.targets(lessons.truths), [*WEIGHTS.values()], rows, schedule)
    scores, held = (
        np.zeros((len(inputs), len(QUESTIONS)), np.float16),
        np.flatnonzero(is_held & lessons.is_real),
    )
    scores[held] = predict(network, [inputs], held)
    np.save(file, scores)
