import numpy as np
import pytest
import torch
from sklearn.linear_model import RidgeClassifier

from align.handmade import image_set, network_of
from oodlens.align.cav import Cav, mean_patches
from oodlens.align.tcav import CLASS, DETECTOR, gradients, holm, tcav
from oodlens.align.trial import Trial
from oodlens.backbones import zoo
from oodlens.data.demo import demo_probe
from oodlens.detectors.energy import Energy
from oodlens.detectors.judge import Judge

LAYERS = ["stage2", "stage4"]


@pytest.fixture(scope="module")
def trial():
    drawn = demo_probe(96, seed=0)
    pixels = [np.asarray(drawn.image(index).resize((64, 64))) for index in range(len(drawn))]
    network = network_of(zoo.create_model("timm", "tiny", False, 2), size=64)
    inside = image_set("id", pixels, tuple(index % 2 for index in range(96)), ("a", "b"))
    judge = Judge(network.classifier.head, Energy(), torch.rand(2, 16, 128))
    return Trial(network, judge, inside.classes, inside, (image_set("ood", pixels[:5]),))


@pytest.fixture(scope="module")
def means(trial):
    return mean_patches(trial.network, LAYERS, trial.inside)


@pytest.fixture(scope="module")
def slopes(trial):
    return gradients(trial, LAYERS)


def pixels_of(trial, indices):
    return trial.network.preprocessing.pixels([trial.inside.image(index) for index in indices])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layer", LAYERS)
def test_scores_and_sensitivities_equal_captums(trial, means, slopes, layer, tmp_path):
    concept = pytest.importorskip("captum.concept")
    cav = Cav(means[layer][:20], means[layer][20:40])
    if layer == "stage2":  # Nearly across the mean gradient, so that the signs differ by image.
        mean = slopes[layer][CLASS, "a"].double().mean(0)
        across = cav.vector - 0.95 * (cav.vector @ mean) / (mean @ mean) * mean
        cav = Cav(across[None], -across[None])
    # Captum's directions span a whole map, so ours is repeated at every patch.
    tiled = cav.vector.float().repeat_interleave(trial.network.layouts[layer].patches)

    class Given(concept.Classifier):
        def __init__(self):
            pass

        def train_and_eval(self, dataloader, **options):
            return {}

        def weights(self):
            return torch.stack([tiled, -tiled])

        def classes(self):
            return [0, 1]

    loader = torch.utils.data.DataLoader(pixels_of(trial, [0, 1]), batch_size=2)
    pair = [concept.Concept(0, "examples", loader), concept.Concept(1, "random", loader)]
    model = zoo.create_model("timm", "tiny", False, 2).eval()
    reference = concept.TCAV(model, [layer], classifier=Given(), save_path=str(tmp_path))
    ours = {each.of: each for each in tcav({(layer, "x"): cav}, slopes, seed=0)}
    for label, name in enumerate(trial.classes):
        images = pixels_of(trial, range(label, 96, 2)).contiguous()
        theirs = reference.interpret(images, [pair], target=label)["0-1"][layer]
        assert ours[name].score == pytest.approx(float(theirs["sign_count"][0]), abs=1e-6)
        assert ours[name].sensitivity == pytest.approx(float(theirs["magnitude"][0]), rel=1e-3)
        assert ours[name].constant == (layer == "stage4")
    assert layer == "stage4" or any(0 < ours[name].score < 1 for name in trial.classes)


def test_the_detectors_sensitivity_is_the_slope_of_its_score(trial, slopes):
    step = 1e-2 * torch.nn.functional.normalize(torch.ones(128), dim=0)
    maps = trial.network.classifier.features(pixels_of(trial, range(5)))
    expected = (trial.judge(maps + step).scores - trial.judge(maps - step).scores) / 2
    assert torch.allclose((slopes["stage4"][DETECTOR, "ood"] @ step).double(), expected, atol=1e-6)


@pytest.mark.parametrize("layer", LAYERS)
def test_at_most_10_of_100_random_concepts_are_significant(means, slopes, layer):
    rng, cavs = np.random.default_rng(0), {}
    for number in range(100):
        chosen = means[layer][rng.permutation(96)[:30]]
        cavs[layer, str(number)] = Cav(chosen[:15], chosen[15:])
    targets = {key: slopes[layer][key] for key in [(CLASS, "a"), (DETECTOR, "id")]}
    found = [each for key, cav in cavs.items() for each in tcav({key: cav}, {layer: targets}, 0)]
    counts = [sum(each.p < 0.05 for each in found if each.target == kind) for kind, _ in targets]
    print(layer, counts)
    assert len(found) == 200 and max(counts) <= 10


def test_a_real_concept_is_significant_for_its_class_alone_whatever_the_seed():
    generator = torch.Generator().manual_seed(0)
    examples, others = torch.randn(2, 40, 30, generator=generator)
    examples[:, 0] += 3
    cav = Cav(examples, others)
    slopes = {"x": {(CLASS, str(at)): torch.eye(30)[at].expand(4, -1) for at in (0, 1)}}
    for seed in range(3):
        own, other = tcav({("x", "concept"): cav}, slopes, seed)
        assert own.score == 1 and own.p_corrected < 0.01 and other.p > 0.05
    assert cav.accuracy() > 0.85 > 0.7 > Cav(others[:20], others[20:]).accuracy()


def test_a_cav_is_the_normal_of_a_ridge_classifier():
    points = torch.randn(25, 8, generator=torch.Generator().manual_seed(0)).double()
    penalty = float((points - points.mean(0)).square().sum() / 8)
    normal = RidgeClassifier(penalty).fit(points, np.arange(25) < 10).coef_.ravel()
    assert np.allclose(Cav(points[:10], points[10:]).vector, normal / np.linalg.norm(normal))


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
