"""The networks in PyTorch, and their training. `galindex/features/traits/network.py` applies them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from galindex.features.traits.network import CONVOLUTIONS

POOLED = 8 * CONVOLUTIONS[-1][0]  # the mean and the greatest value of each of four rings


class Schedule(NamedTuple):
    """How many examples are shown, and AdamW's settings."""

    seen: int
    batch: int
    rate: float
    decay: float


class Dense(nn.Module):
    """Two hidden layers. Noise on the inputs keeps it from learning single galaxies by heart."""

    def __init__(self, sizes: Sequence[int], noise: float, dropout: float) -> None:
        super().__init__()
        self.noise, self.dropout = noise, dropout
        self.layers = nn.ModuleList(nn.Linear(sizes[at], sizes[at + 1]) for at in range(3))

    def forward(self, values: Tensor, pooled: Tensor | None = None) -> Tensor:
        if self.training and self.noise:
            values = values + self.noise * torch.randn_like(values)
        if pooled is not None:
            values = torch.cat([pooled, values], 1)
        for layer in self.layers[:-1]:
            values = functional.dropout(functional.relu(layer(values)), self.dropout, self.training)
        return self.layers[-1](values)


class _Wrap(torch.autograd.Function):
    """Pads the angles around the circle. PyTorch's own circular padding takes a quarter of the training."""

    @staticmethod
    def forward(context: Any, maps: Tensor, reach: int) -> Tensor:
        context.reach = reach
        return torch.cat([maps[:, :, -reach:], maps, maps[:, :, :reach]], 2)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        (outer,), reach = gradients, context.reach
        inner = outer[:, :, reach:-reach].contiguous()
        inner[:, :, -reach:] += outer[:, :, :reach]
        inner[:, :, :reach] += outer[:, :, -reach:]
        return inner, None


class Convolutional(nn.Module):
    """On the polar view, where a turn of the galaxy is a shift, a ring is a line and a bar two spots."""

    def __init__(self, dense: Dense) -> None:
        super().__init__()
        widths = [4, *(width for width, _, _ in CONVOLUTIONS)]
        widths[-2] *= 2
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before, width, kernel, stride, (kernel // 2, 0), bias=False)
            for before, (width, kernel, stride) in zip(widths, CONVOLUTIONS, strict=False)
        )
        widths[-2] //= 2
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for width in widths[1:])
        self.dense = dense

    def pooled(self, view: Tensor) -> Tensor:
        maps = _jittered(view) if self.training else view
        for convolution, norm, (_, kernel, _) in zip(
            self.convolutions, self.norms, CONVOLUTIONS, strict=True
        ):
            if convolution is self.convolutions[-1]:
                near, far = (half.contiguous() for half in maps.unflatten(2, (2, -1)).unbind(2))
                maps = torch.cat([near + far, (near - far).abs()], 3)
            wrapped = _Wrap.apply(maps, kernel // 2).permute(0, 3, 1, 2)
            maps = functional.relu(norm(convolution(wrapped)), inplace=True).permute(0, 2, 3, 1)
        return torch.cat([maps.mean(2).flatten(1), maps.amax(2).flatten(1)], 1)

    def forward(self, view: Tensor, descriptors: Tensor | None = None) -> Tensor:
        pooled = self.pooled(view)
        return self.dense(pooled) if descriptors is None else self.dense(descriptors, pooled)


def _jittered(view: Tensor) -> Tensor:
    """Turned, a ring larger or smaller, and with other contrasts. It hides which galaxy this is."""
    count, rings = view.shape[:2]
    moved = (torch.arange(rings) * (1 + 0.05 * torch.randn(count, 1))).round().long().clamp(0, rings - 1)
    view = view[torch.arange(count)[:, None], moved].roll(int(torch.randint(16, ())), 2)
    gains = torch.exp(torch.randn(count, 1, 1, 4) * torch.tensor([0.1, 0.15, 0.3, 0.05]))
    return view * gains.repeat(1, 1, view.shape[2], 1).to(view.dtype)


def train(
    network: nn.Module,
    inputs: Sequence[np.ndarray],
    targets: np.ndarray,
    weights: Sequence[float],
    rows: np.ndarray,
    schedule: Schedule,
) -> None:
    """Show it `rows` drawn at random. Each question has a weight; an answer that no one gave has none."""
    seen, batch, rate, decay = schedule
    groups = [
        {
            "params": [one for one in network.parameters() if (one.ndim > 1) == is_matrix],
            "weight_decay": decay * is_matrix,
        }
        for is_matrix in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, rate, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, seen // batch, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    network.train()
    for _ in range(seen // batch):
        chosen = rows[torch.randint(len(rows), (batch,)).numpy()]
        wanted = torch.from_numpy(targets[chosen]).float()
        loss = functional.binary_cross_entropy_with_logits(
            _scores(network, inputs, chosen),
            wanted.nan_to_num(),
            wanted.isfinite() * torch.tensor(weights),
            reduction="sum",
        )
        optimiser.zero_grad()
        (loss / batch).backward()
        optimiser.step()
        rates.step()
    network.eval()


@torch.no_grad()
def predict(network: nn.Module, inputs: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """The log odds of each answer."""
    blocks = np.array_split(rows, 1 + len(rows) // 128)
    return torch.cat([_scores(network, inputs, block) for block in blocks]).numpy()


def _scores(network: nn.Module, inputs: Sequence[np.ndarray], rows: np.ndarray) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        return network(*(torch.from_numpy(part[rows]).bfloat16() for part in inputs)).float()
