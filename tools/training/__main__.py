"""Trains the model that ships with galindex. docs/traits.md has the method. Needs the `training` group."""

import argparse
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from galindex.features.traits.inputs import Inputs
from galindex.features.traits.network import Network
from tools.training.combining import calibrated_answers, student_targets, taught_answers
from tools.training.lessons import Lessons
from tools.training.likeness import likeness_layer
from tools.training.student import trained_gate, trained_student
from tools.training.teachers import opinions


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.training", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with efigi, ngc, zoo, gz2 and corel")
    parser.add_argument("work", type=Path, help="for 10 GB of examples and finished stages, to resume from")
    parser.add_argument("output", type=Path, help="the .npz file of weights")
    parser.add_argument("--seed", type=int, default=0)
    data, work, output, seed = vars(parser.parse_args()).values()
    torch.set_num_threads(1)  # sums then run in one order, on any number of cores
    with threadpool_limits(1):
        lessons = Lessons(data, work, seed)
        targets = student_targets(lessons, taught_answers(lessons, [*opinions(data, work, seed).values()]))
        everything, student = np.ones(len(lessons.galaxy), dtype=bool), work / f"{seed}-student.npz"
        if not student.exists():
            np.savez(student, allow_pickle=False, **trained_student(lessons, targets, everything))
        np.savez(output, allow_pickle=False, **finished(lessons, dict(np.load(student)), targets, everything))


def finished(
    lessons: Lessons, layers: dict[str, np.ndarray], targets: np.ndarray, is_used: np.ndarray
) -> dict[str, np.ndarray]:
    """The last layers are fitted on what the shipped code makes of the student, rounding and all."""
    last_layer = layers.pop("dense.2")
    network = Network(layers := layers | {"scaling": lessons.scaling})
    examples = zip(*lessons.examples[:3], strict=True)
    hidden = np.array([network.hidden(Inputs(view.astype(np.float32), *rest)) for view, *rest in examples])
    return (
        layers
        | trained_gate(lessons, hidden, is_used)
        | {
            "answers": calibrated_answers(lessons, hidden, last_layer, targets).astype(np.float32),
            "likeness": likeness_layer(lessons, hidden, is_used).astype(np.float32),
        }
    )


if __name__ == "__main__":
    main()
