"""The shipped network, on the view and the descriptors together, and the gate that knows impostors."""

from typing import Any

import numpy as np
import torch
from torch import nn

from galindex.features.traits import KINDS
from tools.training.answers import QUESTIONS, WEIGHTS
from tools.training.examples import PAIR
from tools.training.lessons import Lessons
from tools.training.networks import POOLED, Convolutional, Dense, Schedule, train

STUDENT, GATE = Schedule(2_600_000, 96, 3e-3, 0.15), Schedule(1_500_000, 256, 2e-3, 0.1)
DESCRIPTOR_NOISE, GATE_NOISE = 0.25, 0.2
ORIGINAL_REPEATS = {"efigi": 12, "ngc": 5, "zoo": 4}  # beside each copy's 1
IMPOSTOR_STEP = 3  # the gate sees them all


def trained_student(lessons: Lessons, targets: np.ndarray, is_used: np.ndarray) -> dict[str, np.ndarray]:
    """Its layers, as `Network` takes them. `dense.2` answers all the questions."""
    torch.manual_seed(lessons.seed)
    sizes = (POOLED + lessons.descriptors.shape[1], 448, 192, len(QUESTIONS))
    network = Convolutional(Dense(sizes, DESCRIPTOR_NOISE, 0.03))
    source = lessons.examples.source
    repeats = np.where(source > PAIR, np.arange(len(source)) % IMPOSTOR_STEP == 0, 1)
    for survey, count in ORIGINAL_REPEATS.items():
        repeats[lessons.is_original & (lessons.survey == survey)] = count
    shown = np.repeat(np.arange(len(source)), repeats * is_used)
    train(
        network,
        [lessons.examples.view, lessons.descriptors],
        lessons.targets(targets),
        [*WEIGHTS.values()],
        shown,
        STUDENT,
    )
    pairs: Any = zip(network.convolutions, network.norms, strict=True)
    convolutions = {
        f"convolution.{number}": nn.utils.fuse_conv_bn_eval(*pair) for number, pair in enumerate(pairs)
    }
    return _matrices(
        convolutions | {f"dense.{number}": layer for number, layer in enumerate(network.dense.layers)}
    )


def trained_gate(lessons: Lessons, hidden: np.ndarray, is_used: np.ndarray) -> dict[str, np.ndarray]:
    torch.manual_seed(lessons.seed)
    inputs = np.hstack([hidden, lessons.examples.imaging])
    targets = lessons.targets(lessons.truths)[:, [QUESTIONS.index(kind) for kind in KINDS]]
    gate = Dense((inputs.shape[1], 128, 64, len(KINDS)), GATE_NOISE, 0.1)
    train(gate, [inputs], targets, [1] * len(KINDS), np.flatnonzero(is_used), GATE)
    return _matrices({f"gate.{number}": layer for number, layer in enumerate(gate.layers)})


def _matrices(layers: dict[str, nn.Module]) -> dict[str, np.ndarray]:
    """A column for each output, with the bias last. A kernel's rows run over rings, angles and channels."""
    found = {}
    for name, layer in layers.items():
        weights, bias = (part.detach().numpy() for part in layer.parameters())
        found[name] = np.vstack([np.moveaxis(weights, 1, -1).reshape(len(weights), -1).T, bias]).astype(
            np.float16
        )
    return found
