import pytest
import torch

from oodlens.concepts.blend import with_recovery
from oodlens.concepts.recipe import RECIPES
from oodlens.concepts.starts import initial_model
from oodlens.concepts.statistics import measure_patches
from oodlens.concepts.worlds import Worlds
from oodlens.detectors.base import Detector
from oodlens.detectors.mahalanobis import Mahalanobis
from planted import fitted_judge, linear_head, stored

LABELS = torch.arange(600) % 4


class LongestPatch(Detector):
    """Reads single patches, and gives no gradients."""

    def score(self, features, head):
        return -features.detach().norm(dim=2).amax(1)


@pytest.fixture
def maps():
    """From sparse ones, which recovery finds whole, to dense ones, which it finds in part."""
    torch.manual_seed(0)
    density = torch.empty(600, 1, 1).uniform_(0.03, 0.6)
    maps = torch.rand(600, 6, 64) * (torch.rand(600, 6, 64) < density)
    maps[::7, 0] = 0
    return maps * (0.1 / density).sqrt()


@pytest.fixture
def model(tmp_path, maps):
    statistics = measure_patches([stored(tmp_path / "maps", maps)], torch.device("cpu"))
    model = initial_model(statistics, RECIPES["balanced"], 24, "random")
    torch.nn.init.normal_(model.second.weight, std=0.01)
    return model.frozen(range(24))


def test_a_fitted_reach_beats_every_constant_one_on_other_maps(model, maps):
    judge = fitted_judge(Mahalanobis(), linear_head(64, 4), maps, LABELS)
    fitted, _ = with_recovery(model, judge, 20, [maps[:300]], judge(maps[:300]).scores)
    real, scores = judge(maps[300:]).scores, model.scores(maps[300:])
    start, recovered = model.fixed_part(scores, model.inverse, 20)
    constants = (judge(start.lerp(recovered, k)).scores for k in torch.linspace(0, 4, 41))
    least = min((each - real).norm() for each in constants)
    assert (Worlds(judge, fitted).concept_world(scores).scores - real).norm() < 0.8 * least


@pytest.mark.parametrize("detector", [Mahalanobis, LongestPatch])
def test_the_saved_decoder_gives_the_scores_of_the_fit(model, maps, detector):
    judge = fitted_judge(detector(), linear_head(64, 4), maps, LABELS)
    fitted, scores = with_recovery(model, judge, 5, maps.split(256), judge(maps).scores)
    assert fitted.reach_weights.abs().max() > 0.1
    again = Worlds(judge, fitted).concept_world(fitted.scores(maps)).scores
    torch.testing.assert_close(again, scores, rtol=1e-3, atol=0)
