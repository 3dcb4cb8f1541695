import numpy as np
import pytest
import timm
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torch import nn
from torchvision import transforms

from oodlens import OodlensError, Preprocessing
from oodlens.backbones.cutting import cut
from oodlens.backbones.fitting import blank_head, fit_head
from oodlens.backbones.folding import folded
from oodlens.backbones.layout import Layout
from planted import clustered_maps, linear_head

PIXELS = torch.rand(3, 3, 64, 64, generator=torch.Generator().manual_seed(1))
SMALL = Preprocessing(64)


class Handmade(nn.Module):
    """Control flow, a shared activation, an in-place step and a `view` by the input's size."""

    def __init__(self, ending=lambda logits: logits):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 4, 8, 8), nn.Conv2d(4, 4, 3, padding=1)
        self.act, self.fc, self.ending = nn.ReLU(inplace=True), nn.Linear(256, 5), ending

    def forward(self, x):
        count = x.size(0)
        x = self.act(self.first(x))
        if x.sum() >= 0:
            x = self.act(self.second(x)) + x
        return self.ending(self.fc(x.view(count, -1)))


def vit():
    return timm.create_model("vit_tiny_patch16_224", img_size=64, depth=3, num_classes=5)


@pytest.mark.parametrize(
    ("make", "layer", "chosen", "grid", "averages"),
    [
        (torchvision.models.resnet18, None, "layer4", (2, 2), True),
        (torchvision.models.resnet18, "layer3", "layer3", (4, 4), False),
        (torchvision.models.resnet18, "layer4.0.conv1", None, None, None),
        (torchvision.models.squeezenet1_1, "features", "features", (3, 3), False),
        (lambda: timm.create_model("convnext_atto"), "stages", "stages", (2, 2), True),
        (vit, None, "blocks.1", (4, 4), False),
        (Handmade, "first", "first", (8, 8), False),
        (Handmade, "second", None, None, None),
    ],
)
def test_a_cut_gives_the_models_output_or_is_refused(make, layer, chosen, grid, averages):
    torch.manual_seed(0)
    model = make()
    if chosen is None:
        with pytest.raises(OodlensError, match=r"Layers that work: (layer4, |first)"):
            cut(model, layer, SMALL)
        return
    classifier = cut(model, layer, SMALL)
    assert model.training and all(parameter.requires_grad for parameter in model.parameters())
    assert (classifier.layer, classifier.layout.grid) == (chosen, grid)
    assert classifier.head.averages == averages
    maps = classifier.features(PIXELS).requires_grad_()
    logits = classifier.head.logits(maps)
    torch.testing.assert_close(logits, model.eval()(SMALL.normalise(PIXELS)), atol=1e-4, rtol=1e-4)
    assert torch.autograd.grad(logits.sum(), maps)[0].any()


@pytest.mark.parametrize("ending", [torch.softmax, torch.log_softmax, lambda x, dim: x.sigmoid()])
def test_softmax_is_not_applied_twice(ending):
    model = Handmade(lambda logits: ending(logits, 1))
    classifier = cut(model, "first", SMALL)
    model.ending = lambda logits: logits
    expected = model(SMALL.normalise(PIXELS))
    torch.testing.assert_close(classifier.head.logits(classifier.features(PIXELS)), expected)


def test_hidden_logits_and_unknown_layers_are_refused():
    with pytest.raises(OodlensError, match="without that softmax"):
        cut(Handmade(lambda logits: (logits * 3).softmax(1)), "first", SMALL)
    with pytest.raises(OodlensError, match="did you mean 'first'"):
        cut(Handmade(), "frist", SMALL)


def test_models_that_squeeze_or_keep_results_are_cut():
    class Squeezing(Handmade):
        def forward(self, x):
            self.kept = self.first(x)
            return self.fc(self.kept.flatten(1).squeeze())

    model = Squeezing()
    expected = model(SMALL.normalise(PIXELS))
    classifier = cut(model, None, SMALL)
    torch.testing.assert_close(classifier.head.logits(classifier.features(PIXELS)), expected)


def test_features_are_not_taken_for_logits():
    with pytest.raises(OodlensError, match="logits alone"):
        cut(Handmade(lambda logits: (logits.repeat(1, 9), logits)), "first", SMALL)
    assert (
        cut(Handmade(lambda logits: (logits, logits * 2)), "first", SMALL).head.output.out_features
        == 5
    )


@given(st.integers(2, 40), st.integers(2, 40), st.integers(0, 1))
def test_a_grid_of_tokens_is_found_for_any_proportions(rows, columns, prefix):
    layout = Layout.infer((rows * columns + prefix, 8), (16 * rows, 16 * columns))
    assert (layout.grid, layout.prefix) == ((rows, columns), prefix)


def test_folding_batch_norm_keeps_the_features():
    model = torchvision.models.resnet18()
    model(PIXELS)  # Gives the norms statistics to fold.
    classifier = cut(model, "layer4", SMALL)
    faster = folded(classifier, PIXELS[:1])
    assert not any(isinstance(module, nn.BatchNorm2d) for module in faster.model.modules())
    torch.testing.assert_close(
        faster.features(PIXELS), classifier.features(PIXELS), atol=1e-3, rtol=0
    )


def test_the_fitted_head_equals_scikit_learn():
    maps, labels = clustered_maps(200)
    head = blank_head(linear_head(16, 9), "fit", maps[:1], 4)
    fit_head(head, maps.split(64), labels)
    pooled = maps.mean(1)
    scaled = (pooled - pooled.mean(0)) / pooled.var(0).mean().sqrt()
    reference = LogisticRegression(C=0.1, tol=1e-8).fit(scaled, labels).predict_proba(scaled)
    np.testing.assert_allclose(head.logits(maps).softmax(1), reference, atol=2e-3)


@pytest.mark.parametrize(
    "transform",
    [
        transforms.Compose([transforms.Resize((40, 30)), transforms.ToTensor()]),
        torchvision.models.ResNet50_Weights.DEFAULT.transforms(),
        timm.data.create_transform(64, crop_pct=0.9, interpolation="bicubic"),
    ],
)
def test_preprocessing_equals_the_transform_it_was_read_from(transform):
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(91, 133, 3), dtype="u1"))
    steps = Preprocessing.from_transform(transform)
    torch.testing.assert_close(
        steps.normalise(steps.pixels([steps.crop(image)]))[0], transform(image)
    )


def test_a_random_transform_is_refused():
    with pytest.raises(OodlensError, match="RandomCrop"):
        Preprocessing.from_transform(transforms.Compose([transforms.RandomCrop(8)]))
