import numpy as np
import pytest
import torch
from pytorch_ood import detector as peer
from scipy.stats import spearmanr
from sklearn.covariance import LedoitWolf

from oodlens import Detector, OodlensError, Preprocessing
from oodlens.backbones.cutting import cut
from oodlens.backbones.zoo import create_model
from oodlens.detectors.registry import BUILT_IN, DetectorChoice
from planted import clustered_maps, fitted_judge, linear_head

HEAD = linear_head(16, 4)
TRAIN, LABELS = clustered_maps(400)
TEST = clustered_maps(60, seed=1)[0] * torch.linspace(0.3, 2, 60)[:, None, None]
Z, LOGITS = HEAD.embed(TEST), HEAD.logits(TEST)
HEAD_OF_CLASSES = linear_head(16, 4)
HEAD_OF_CLASSES.output.weight.copy_(
    torch.stack([HEAD.embed(TRAIN[k == LABELS]).mean(0) - TRAIN.mean((0, 1)) for k in range(4)])
)
HEAD_OF_CLASSES.output.bias.copy_(-HEAD_OF_CLASSES.output.weight @ TRAIN.mean((0, 1)))

# The methods that docs/detectors.md lists, with the options that they cannot do without.
PLAIN = (
    "ASH EnergyBased Entropy fDBD GEN GMM KLMatching KNN LTS Mahalanobis MaxLogit MaxSoftmax NCI "
    "NNGuide PNML ReAct RMD SCALE SHE TemperatureScaling VRA"
)
ADAPTED = {method: {} for method in PLAIN.split()} | {"DICE": {"p": 0.7}, "ViM": {"d": 8}}


def judge(name, head=HEAD, **options):
    return fitted_judge(DetectorChoice(name, options).create(), head, TRAIN, LABELS)


def scores(name, **options):
    return judge(name, **options)(TEST).scores.float()


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("msp", {}, peer.MaxSoftmax(None)),
        ("odin", {}, peer.MaxSoftmax(None, t=1000)),
        ("maxlogit", {}, peer.MaxLogit(None)),
        ("energy", {}, peer.EnergyBased(None)),
        ("energy", {"temperature": 3}, peer.EnergyBased(None, t=3)),
    ],
)
def test_logit_detectors_equal_pytorch_ood(name, options, reference):
    torch.testing.assert_close(scores(name, **options), -reference.predict_logits(LOGITS))


def test_mahalanobis_ranks_as_pytorch_ood():
    reference = peer.Mahalanobis(None).fit_features(HEAD.embed(TRAIN), LABELS)
    ours = scores("mahalanobis", shrinkage=0)
    assert spearmanr(ours, -reference.predict_features(Z)).statistic > 0.9999


@pytest.mark.parametrize("name", ["mahalanobis", "mahalanobis_norm"])
def test_mahalanobis_shrinks_as_scikit_learn(name):
    prepare = torch.nn.functional.normalize if name.endswith("norm") else lambda z: z
    train, test = prepare(HEAD.embed(TRAIN)).numpy(), prepare(Z).numpy()
    means = np.stack([train[label == LABELS].mean(0) for label in range(4)])
    reference = LedoitWolf(assume_centered=True).fit(train - means[LABELS])
    distances = np.min([reference.mahalanobis(test - mean) for mean in means], 0)
    np.testing.assert_allclose(scores(name), -distances, rtol=1e-3)


def test_knn_and_react_equal_pytorch_ood():
    nearest = peer.KNN(None, k=10).fit_features(HEAD.embed(TRAIN), LABELS)
    torch.testing.assert_close(scores("knn"), -nearest.predict_features(Z).float().flatten())
    torch.testing.assert_close(scores("react"), scores("pytorch_ood", method="ReAct"))


def test_odin_steps_in_pixel_units_as_pytorch_ood():
    preprocessing = Preprocessing(32)
    classifier = cut(create_model("timm", "tiny", False, 5), None, preprocessing)
    pixels = torch.rand(4, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    odin = BUILT_IN["odin"](temperature=10, epsilon=0.004)
    stepped = odin.step(classifier, pixels)
    assert (stepped - pixels).abs().max() == pytest.approx(0.004, rel=1e-3)
    reference = peer.ODIN(classifier.model, eps=0.004, temperature=10, norm_std=preprocessing.std)
    ours = odin.score(classifier.features(stepped), classifier.head)
    torch.testing.assert_close(ours.float(), -reference(preprocessing.normalise(pixels)))
    assert (ours > odin.score(classifier.features(pixels), classifier.head)).all()


@pytest.mark.parametrize("similarity", ["cosine", "inner", "euclidean"])
def test_generalized_odin_learns_the_classes_and_rejects_maps_without_one(similarity):
    fitted = judge("godin", similarity=similarity)
    inside, labels = clustered_maps(100, seed=2)
    detector = fitted.detector
    dividends = detector._dividend(
        HEAD.embed(inside) / detector.scale, detector.weight, detector.bias
    )
    assert (dividends.argmax(1) == labels).float().mean() > 0.95
    classless = 0.5 * inside[:, :, torch.randperm(16)]
    assert fitted(inside).scores.median() > fitted(classless).scores.quantile(0.9)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_restored_detector_scores_the_same(name):
    options = {"method": "ViM", "d": 8} if name == "pytorch_ood" else {}
    fitted, fresh = judge(name, **options), DetectorChoice(name, options).create()
    fresh.restore(fitted.detector.state_dict(), HEAD)
    torch.testing.assert_close(fresh.score(TEST, HEAD).double(), fitted(TEST).scores)


@pytest.mark.parametrize("method", ADAPTED)
def test_pytorch_ood_detectors_run_through_the_adapter(method):
    adapted = judge("pytorch_ood", HEAD_OF_CLASSES, method=method, **ADAPTED[method])
    found = adapted(TEST).scores
    assert found.isfinite().all() and len(found.unique()) > 30
    assert not adapted.reads_patches
    torch.testing.assert_close(adapted(TEST[:7]).scores, found[:7], rtol=1e-4, atol=1e-4)
    if adapted.differentiable:
        maps = TEST.clone().requires_grad_()
        assert torch.autograd.grad(adapted(maps).scores.sum(), maps)[0].any()


def test_the_adapter_flips_the_sign():
    torch.testing.assert_close(scores("pytorch_ood", method="energybased"), scores("energy"))


def test_traits_of_custom_detectors_are_found_out():
    class Peak(Detector):
        def score(self, features, head):
            return features.amax((1, 2))

    class ThroughNumpy(Detector):
        def score(self, features, head):
            return torch.from_numpy(head.logits(features).numpy().max(1))

    peak = fitted_judge(Peak(), HEAD, TRAIN, LABELS)
    assert peak.reads_patches and not peak.averages and peak.differentiable
    torch.testing.assert_close(peak(TEST).scores.float(), TEST.amax((1, 2)))
    detached = fitted_judge(ThroughNumpy(), HEAD, TRAIN, LABELS)
    assert not detached.differentiable
    judged = detached(TEST.clone().requires_grad_())
    assert judged.logits.requires_grad and not judged.scores.requires_grad


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("nope", {}, "Unknown detector"),
        ("energy", {"temperature": 0}, "detector.temperature"),
        ("energy", {"heat": 1}, "heat"),
        ("knn", {"k": 999}, "400 training images"),
        ("pytorch_ood", {"method": "GradNorm"}, "logits or features"),
        ("pytorch_ood", {"method": "ViM"}, "'d'"),
    ],
)
def test_wrong_options_are_named(name, options, cause):
    with pytest.raises(OodlensError, match=cause):
        judge(name, **options)
