"""Fold batch normalisation into the convolutions before it."""

from collections import Counter

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from oodlens.backbones.modules import copied
from oodlens.backbones.split import SplitClassifier
from oodlens.backbones.tracing import record


@torch.no_grad()
def folded(classifier: SplitClassifier, pixels: Tensor) -> SplitClassifier:
    """A faster copy for extraction, or the classifier itself if folding changes its features."""
    faster = copied(classifier)
    model = faster.model
    calls, _ = record(model, faster.inputs(pixels))
    counts = Counter(call.name for call in calls)
    for call in calls:
        if call.source is None or counts[call.name] > 1 or counts[call.source] > 1:
            continue
        conv, norm = model.get_submodule(call.source), model.get_submodule(call.name)
        if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d and norm.track_running_stats:
            model.set_submodule(call.source, fuse_conv_bn_eval(conv, norm))
            model.set_submodule(call.name, nn.Identity())
    expected = classifier.features(pixels)
    error = (faster.features(pixels) - expected).abs().max()
    return faster if error <= 1e-3 * expected.abs().max() else classifier
