import itertools
import math

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from oodlens.concepts.model import ConceptModel
from oodlens.concepts.worlds import Worlds
from oodlens.detectors.energy import Energy
from oodlens.detectors.mahalanobis import Mahalanobis
from oodlens.explain import shapley
from oodlens.explain.importance import CompletenessGame, measure_importance
from oodlens.explain.profiles import measure_profiles
from oodlens.explain.reading import read
from oodlens.explain.shares import concept_shares
from oodlens.explain.standin import StandIn
from planted import clustered_maps, fitted_judge, linear_head, stored

INSIDE, LABELS = clustered_maps(120, classes=3)
MAPS = torch.cat([INSIDE, 0.8 * clustered_maps(90, classes=9, seed=1)[0]])


def worlds(count=8, detector=Energy):
    """A head that knows the classes, and a decoder with a non-linear part."""
    head = linear_head(16, 3)
    centres = torch.stack([INSIDE[label == LABELS].mean((0, 1)) for label in range(3)])
    head.output.weight.copy_(centres), head.output.bias.copy_(-centres.square().sum(1) / 2)
    model = ConceptModel(torch.randn(16, count), 20).requires_grad_(False)
    model.mean, model.covariance = MAPS.mean((0, 1)), MAPS.mean(1).T.cov()
    model.gain.fill_(0.2)
    return Worlds(fitted_judge(detector(), head, INSIDE, LABELS), model.frozen(range(count)))


def game_of(both, seen):
    return CompletenessGame(both.judge, StandIn.fit(seen.means, seen.summaries), seen, LABELS, 3)


def brute_force(worth, players):
    worths = {
        subset: worth(list(subset)) if subset else 0
        for size in range(players + 1)
        for subset in itertools.combinations(range(players), size)
    }
    return np.array(
        [
            sum(
                math.factorial(len(subset))
                * math.factorial(players - len(subset) - 1)
                * (worths[tuple(sorted((*subset, player)))] - worths[subset])
                for subset in worths
                if player not in subset
            )
            / math.factorial(players)
            for player in range(players)
        ]
    ), worths[tuple(range(players))]


def test_importance_matches_brute_force_on_8_concepts():
    both = worlds()
    seen = read(both, [MAPS])
    is_id, own = np.arange(len(MAPS)) < 120, (seen.concept_predicted == 1).numpy()
    margin = roc_auc_score(is_id, seen.scores) - 0.5
    accuracy = float((seen.predicted[:120] == LABELS).float().mean())

    def worth(subset):
        refitted = LinearRegression().fit(seen.means[:, subset], seen.summaries)
        logits = both.judge.head.classify(torch.tensor(refitted.predict(seen.means[:, subset])))
        detection = (roc_auc_score(is_id[own], logits.logsumexp(1)[own]) - 0.5) / margin
        right = float((logits[:120].argmax(1) == LABELS).float().mean())
        return np.array([detection, (right - 1 / 3) / (accuracy - 1 / 3)])

    expected, full = brute_force(worth, 8)
    game = game_of(both, seen)
    exact = measure_importance(game)
    np.testing.assert_allclose(exact.detection[1], expected[:, 0], atol=1e-3)
    np.testing.assert_allclose(exact.classification[-1], expected[:, 1], atol=1e-3)
    values, errors = (part[:, [0, 1], [1, 3]].numpy() for part in shapley.sampled(game, 8, 64))
    assert (np.abs(values - expected) <= 3 * errors).all()
    assert np.mean(np.abs(values - expected) <= errors) > 0.4  # The errors are not inflated…
    assert errors.max() < 0.25 * np.abs(expected).max()  # …and are small enough to rank by.
    np.testing.assert_allclose(values.sum(0), full, atol=1e-3)


def test_an_unused_uncorrelated_concept_gets_0():
    both = worlds(11)
    seen = read(both, [MAPS])
    known = torch.cat([torch.ones(len(MAPS), 1), seen.means, seen.summaries], 1).double()
    noise = torch.randn(len(MAPS), 1).double()
    noise -= known @ torch.linalg.pinv(known) @ noise
    seen = seen._replace(means=torch.cat([seen.means, noise.float()], 1))
    importance = measure_importance(game_of(both, seen))
    assert importance.detection[-1, -1].abs() < 1e-4 < importance.detection[-1, :-1].abs().max()
    assert importance.classification[-1, -1].abs() < 1e-4


def test_a_class_without_ood_images_takes_the_global_ranking():
    both = worlds()
    seen = read(both, [MAPS])
    seen.concept_predicted[120:] = 0
    importance = measure_importance(game_of(both, seen))
    assert importance.is_global(2) and not importance.is_global(0)
    assert importance.ranking(2) == importance.ranking() != importance.ranking(0)


@pytest.mark.parametrize("detector", [Energy, Mahalanobis])
def test_shares_sum_to_the_change_from_the_mean_accepted_map(tmp_path, detector):
    both = worlds(12, detector)
    seen, gamma = read(both, [MAPS]), float(both.judge(INSIDE).scores.quantile(0.2))
    profiles = measure_profiles(both, stored(tmp_path / "maps", INSIDE, LABELS), gamma, 3)
    members = (seen.predicted[:120] == 2) & (seen.scores[:120] >= gamma)
    reference = read(both, [INSIDE[members].mean(0, keepdim=True)])
    torch.testing.assert_close(profiles.pooled[2], seen.pooled[:120][members].mean(0))
    assert profiles.typical_scores[2] == pytest.approx(float(reference.scores), abs=1e-3)
    standin = StandIn.fit(seen.means, seen.summaries)
    shares = concept_shares(both.judge, standin, profiles, seen, torch.full((len(MAPS),), 2))
    change = seen.concept_scores - reference.concept_scores
    torch.testing.assert_close(shares.sum(1), change, atol=1e-3, rtol=1e-3)


def test_shares_equal_brute_force_with_conditional_means(tmp_path):
    both = worlds(5)
    both.model.gain.zero_()
    seen = read(both, [MAPS])
    profiles = measure_profiles(both, stored(tmp_path / "maps", INSIDE, LABELS), -1e9, 3)
    covariance, image = seen.means.T.cov(), seen.rows(slice(150, 151))

    def worth(subset):
        deviation = (image.means[0] - profiles.means[0])[subset]
        filled = covariance[:, subset] @ torch.linalg.solve(
            covariance[subset][:, subset], deviation
        )
        scores = (profiles.means[0] + filled)[None, None]
        return float(both.concept_world(scores).scores - profiles.concept_scores[0])

    standin = StandIn.fit(seen.means, seen.summaries)
    shares = concept_shares(both.judge, standin, profiles, image, torch.tensor([0]))
    np.testing.assert_allclose(shares[0], brute_force(worth, 5)[0], atol=2e-3)
