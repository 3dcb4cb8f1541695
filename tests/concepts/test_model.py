import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from oodlens.concepts import starts
from oodlens.concepts.model import ConceptModel, distinct_concepts
from oodlens.concepts.nearest import nearest_by_image, nearest_patches
from oodlens.concepts.objective import Batch, Objective, Variances
from oodlens.concepts.recipe import RECIPES
from oodlens.concepts.refit import with_best_decoder, with_exact_logits, without_duplicates
from oodlens.concepts.statistics import measure_patches
from oodlens.concepts.worlds import Worlds
from oodlens.detectors.energy import Energy
from oodlens.detectors.mahalanobis import Mahalanobis
from oodlens.matmul import linear
from oodlens.metrics.validation import validation_figures
from planted import clustered_maps, fitted_judge, linear_head, stored

CPU = torch.device("cpu")
MAPS, LABELS = clustered_maps(600)


def balanced(tmp_path, maps, count, source="random"):
    torch.manual_seed(0)
    statistics = measure_patches([stored(tmp_path / "maps", maps)], CPU)
    return starts.initial_model(statistics, RECIPES["balanced"], count, source), statistics


def test_an_identity_decoder_gives_completeness_1(tmp_path):
    model = ConceptModel(torch.eye(16), 16).requires_grad_(False)
    for layer in (model.first, model.second):
        layer.weight.copy_(torch.eye(16)), layer.bias.zero_()
    head = linear_head(16, 4)
    labels = head.logits(MAPS).argmax(1)
    judge = fitted_judge(Mahalanobis(), head, MAPS, LABELS)
    sets = stored(tmp_path / "id", MAPS, labels), [stored(tmp_path / "ood", MAPS[:99].flip(2))]
    seen = Worlds(judge, model).observe_both(*sets)
    figures = validation_figures(seen, float(np.quantile(seen.scores, 0.3)), 4)
    for name in ("classification_completeness", "detection_completeness", "verdict_agreement"):
        assert figures[name] == pytest.approx(1)
    assert figures["score_error"] == pytest.approx(0, abs=1e-5)


def test_the_linear_part_is_the_least_squares_decoder(tmp_path):
    model, statistics = balanced(tmp_path, MAPS, 6)
    model.covariance = statistics.patch_covariance
    with torch.no_grad():
        scores = model.scores(MAPS)
        decoded = model.decode(scores).flatten(0, 1)
    regression = LinearRegression().fit(scores.flatten(0, 1), MAPS.flatten(0, 1))
    np.testing.assert_allclose(decoded, regression.predict(scores.flatten(0, 1)), atol=1e-3)


@pytest.mark.parametrize("steps", [0, 3])
def test_the_averaged_decoder_equals_decoding_every_patch(tmp_path, steps):
    model, _ = balanced(tmp_path, MAPS, 6)
    torch.nn.init.normal_(model.second.weight, std=0.1)
    model.recovery_steps.fill_(steps)
    scores = model.scores(MAPS)
    torch.testing.assert_close(model.decode(scores, True), model.decode(scores).mean(1, True))


def test_a_nudge_makes_the_logits_exact_but_never_turns_a_concept_far(tmp_path):
    judge = fitted_judge(Energy(), linear_head(16, 4), MAPS, LABELS)
    model, _ = balanced(tmp_path, MAPS, 6)
    far = model.frozen(range(6))
    assert with_exact_logits(far, judge, lambda: [MAPS]) is far
    model.directions.data[:, :4] = judge.head.output.weight.T + 0.015 * torch.randn(16, 4)
    exact = with_exact_logits(model.frozen(range(6)), judge, lambda: [MAPS])
    logits = Worlds(judge, exact).concept_world(exact.scores(MAPS)).logits
    torch.testing.assert_close(logits, judge(MAPS).logits, atol=1e-4, rtol=0)


def sparse_maps(count):
    torch.manual_seed(0)
    return torch.rand(count, 6, 64) * (torch.rand(count, 6, 64) < 0.08)


def test_recovery_finds_planted_sparse_features_from_their_scores_alone(tmp_path):
    maps = sparse_maps(600)
    model = balanced(tmp_path, maps, 32)[0]
    model.directions.data.abs_()
    model = model.frozen(range(32))
    judge = fitted_judge(Mahalanobis(), linear_head(64, 4), maps, LABELS)
    better = with_best_decoder(model, judge, 60, lambda: [maps])
    plain, recovered = (each.decode(each.scores(maps)) for each in (model, better))
    assert (plain - maps).norm() > 0.5 * maps.norm() > 5 * (recovered - maps).norm()
    torch.testing.assert_close(model.scores(recovered), model.scores(maps), atol=1e-3, rtol=0)


def test_recovery_does_not_run_away_on_random_directions(tmp_path):
    maps = sparse_maps(200)
    model = balanced(tmp_path, maps, 32)[0].frozen(range(32))
    plain, recovered = model.fixed_part(model.scores(maps), model.inverse, 20)
    assert (recovered - maps).norm() < (plain - maps).norm()


@given(st.integers(0, 99))
def test_dropping_leaves_no_duplicates_and_drops_nothing_else(seed):
    concepts = F.normalize(torch.randn(3, 30, generator=torch.Generator().manual_seed(seed)), dim=0)
    kept, close = distinct_concepts(concepts), concepts.T @ concepts > 0.95
    assert not any(close[i, j] for i, j in itertools.combinations(kept, 2))
    assert close[:, kept].any(1).all()


def test_g_is_fitted_again_after_dropping():
    torch.manual_seed(0)
    judge, recipe = fitted_judge(Energy(), linear_head(16, 4), MAPS, LABELS), RECIPES["paper"]
    weights = recipe.weights({"expl": 10, "mse": 1, "norm": 0.1, "sep": 50})
    objective = Objective(judge, recipe, weights, 0.0, Variances(1, 1, 1, 1), False)
    trained, batch = (
        ConceptModel(torch.randn(16, 6).repeat(1, 2), 32),
        Batch(MAPS, LABELS[:300], 600),
    )
    model = without_duplicates(trained, objective, itertools.repeat(batch), 60)
    torch.testing.assert_close(model.concepts, trained.concepts[:, :6])
    before, after = (objective.terms(each, batch)["norm"] for each in (trained, model))
    assert after < 0.6 * before


def test_pca_equals_scikit_learn(tmp_path):
    model, _ = balanced(tmp_path, MAPS, 3, "pca")
    reference = PCA(3).fit(MAPS.flatten(0, 1)).components_
    np.testing.assert_allclose(np.abs(reference @ model.concepts.numpy()), np.eye(3), atol=1e-3)


@pytest.mark.parametrize("source", ["kmeans", "nmf"])
def test_controls_find_planted_parts_and_stay_fixed(tmp_path, source):
    torch.manual_seed(0)
    parts = torch.eye(3).repeat_interleave(4, 1) / 2
    maps = parts[torch.randint(3, (100, 6))] + 0.02 * torch.rand(100, 6, 12)
    model, _ = balanced(tmp_path, maps, 3 if source == "nmf" else 10, source)
    assert (parts @ model.concepts).amax(1).min() > 0.95
    assert not model.directions.requires_grad


def test_streamed_nearest_patches_equal_brute_force(tmp_path):
    features, concepts = stored(tmp_path / "maps", MAPS), F.normalize(torch.randn(16, 3), dim=0)
    cosines = F.normalize(MAPS, dim=2) @ concepts
    expected = cosines.flatten(0, 1).topk(9, 0).values
    torch.testing.assert_close(nearest_patches(concepts, features, 9).values, expected)
    found = nearest_by_image(concepts, features, 4, 1)
    assert torch.equal(found.images, cosines[:, 1:].amax(1).topk(4, 0).indices)
    torch.testing.assert_close(cosines[found.images, found.patches + 1, range(3)], found.values)


def test_the_fast_product_equals_torch_with_its_gradients():
    inputs = [torch.randn(shape, requires_grad=True) for shape in [(40, 49, 64), (50, 64), (50,)]]
    ours, reference = linear(*inputs), F.linear(*inputs)
    torch.testing.assert_close(ours, reference, atol=1e-4, rtol=1e-4)
    gradients = (torch.autograd.grad(each.square().mean(), inputs) for each in (ours, reference))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
