"""Fit a new head on the ID classes."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlens.backbones.head import Head, MaxPool

MAX_POOL_UNITS = 256


def blank_head(own: Head, kind: str, example: Tensor, classes: int) -> Head:
    """An unfitted head for maps like `example` [1, P, d].

    "fit" replaces the model's last linear layer. "maxpool" is the paper's head: max pooling and
    a hidden layer, straight after the cut.
    """
    if kind == "maxpool":
        hidden = nn.Linear(example.shape[-1], MAX_POOL_UNITS)
        trunk = nn.Sequential(MaxPool(), hidden, nn.ReLU())
        head = Head(trunk, nn.Linear(MAX_POOL_UNITS, classes), averages=False)
    else:
        head = Head(own.trunk, nn.Linear(own.embed(example).shape[1], classes), own.averages)
    return head.requires_grad_(False).to(example.device)


def fitted_part(head: Head) -> nn.Module:
    """The layers that `fit_head` sets, which a run has to store."""
    hidden = {"hidden": head.trunk[1]} if isinstance(head.trunk, nn.Sequential) else {}
    return nn.ModuleDict({**hidden, "output": head.output})


def fit_head(head: Head, batches: Iterable[Tensor], labels: Tensor) -> None:
    """Fit a blank head on feature maps. Random numbers come from torch's global stream."""
    pool = head.trunk[0] if isinstance(head.trunk, nn.Sequential) else head.trunk
    with torch.no_grad():
        inputs = torch.cat([pool(maps) for maps in batches])
    # Training sees inputs of unit scale; the scaling is then folded into the first layer.
    mean = inputs.mean(0)
    scale = inputs.var(0).mean().sqrt().clamp_min(1e-12)
    layers = list(fitted_part(head).children())
    train = _logistic_regression if len(layers) == 1 else _two_layers
    fitted_part(head).requires_grad_(True)
    train(layers, (inputs - mean) / scale, labels.to(inputs.device))
    fitted_part(head).requires_grad_(False).zero_grad()
    first = layers[0]
    assert isinstance(first, nn.Linear)
    first.weight.div_(scale)
    first.bias.sub_(first.weight @ mean)


def _logistic_regression(layers: list[nn.Module], inputs: Tensor, labels: Tensor) -> None:
    """scikit-learn's objective with C = 0.1."""
    (layer,) = layers
    weight, bias = map(nn.init.zeros_, layer.parameters())
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = F.cross_entropy(layer(inputs), labels) + 5 * weight.square().sum() / len(inputs)
        value.backward()
        return value.detach()

    optimizer.step(loss)


def _two_layers(layers: list[nn.Module], inputs: Tensor, labels: Tensor) -> None:
    network = nn.Sequential(layers[0], nn.ReLU(), nn.Dropout(0.5), layers[1]).train()
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-3)
    for _ in range(max(200, 10 * len(inputs) // 128)):
        chosen = torch.randint(len(inputs), (128,))
        optimizer.zero_grad()
        F.cross_entropy(network(inputs[chosen]), labels[chosen]).backward()
        optimizer.step()
