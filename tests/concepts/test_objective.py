import numpy as np
import pytest
import torch
from scipy.special import logsumexp

from oodlens import OodlensError
from oodlens.concepts.model import ConceptModel
from oodlens.concepts.objective import Batch, Objective, Variances
from oodlens.concepts.recipe import RECIPES
from oodlens.concepts.starts import initial_model
from oodlens.concepts.statistics import measure_patches
from oodlens.detectors.energy import Energy
from planted import clustered_maps, fitted_judge, linear_head, stored

LAMBDAS = {"expl": 10.0, "mse": 1.0, "norm": 0.1, "sep": 50.0}
MAPS, LABELS = clustered_maps(96)
INSIDE = 56


def objective(recipe, threshold=None, per_class=False, **lambdas):
    judge = fitted_judge(Energy(), linear_head(16, 4), MAPS, LABELS)
    threshold = float(judge(MAPS).scores.quantile(0.45)) if threshold is None else threshold
    weights = RECIPES[recipe].weights(LAMBDAS | lambdas)
    variances = Variances(1, 1, 1, 1)
    return Objective(judge, RECIPES[recipe], weights, threshold, variances, True, per_class)


def transcription(model, loss):
    """Eqs. 3, 4, 6, 7 and 13 of the paper, image by image, sharing no code with oodlens."""
    state = {name: tensor.double().numpy() for name, tensor in model.state_dict().items()}
    weight, bias = (p.double().numpy() for p in loss.judge.head.output.parameters())
    c = state["directions"] / np.linalg.norm(state["directions"], axis=0)
    phi = MAPS.double().numpy()

    def g(v):
        hidden = np.maximum(v @ state["first.weight"].T + state["first.bias"], 0)
        return hidden @ state["second.weight"].T + state["second.bias"]

    def h(features):
        return weight @ features.mean(0) + bias

    phi_hat = np.array([g(each @ c) for each in phi])
    s, s_hat = (np.array([logsumexp(h(each)) for each in world]) for world in (phi, phi_hat))
    patches = phi[:INSIDE].reshape(-1, 16)
    cosines = patches @ c / np.linalg.norm(patches, axis=1, keepdims=True)
    pooled = np.array([0.001 * logsumexp(np.abs(each @ c) / 0.001, axis=0) for each in phi])

    def j_sep(members):
        groups = [pooled[members & (s >= loss.threshold)], pooled[members & (s < loss.threshold)]]
        if min(map(len, groups)) < 2:
            return None
        s_w = sum(np.outer(v - each.mean(0), v - each.mean(0)) for each in groups for v in each)
        gap = groups[1].mean(0) - groups[0].mean(0)
        return np.trace(np.linalg.inv(s_w) @ np.outer(gap, gap))

    predicted = np.array([h(each).argmax() for each in phi]) * loss.per_class
    separabilities = [j_sep(predicted == label) for label in np.unique(predicted)]
    return {
        "classification": np.mean([s_hat[i] - h(phi_hat[i])[LABELS[i]] for i in range(INSIDE)]),
        "expl": np.sort(cosines, 0)[-10:].mean() - np.mean(c.T @ c - np.eye(c.shape[1])),
        "mse": np.mean((s_hat - s)[:INSIDE] ** 2) + np.mean((s_hat - s)[INSIDE:] ** 2),
        "norm": np.mean([np.sum((phi[i] - phi_hat[i]) ** 2) for i in range(INSIDE)]),
        "sep": np.mean([each for each in separabilities if each is not None]),
    }


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("off", [(), ("mse", "norm", "sep"), ("norm",), ("mse",)])
def test_the_paper_recipe_equals_a_numpy_transcription(per_class, off):
    lambdas = LAMBDAS | dict.fromkeys(off, 0.0)
    loss = objective("paper", per_class=per_class, **lambdas)
    model = ConceptModel(torch.rand(16, 5) - 0.5, 500)
    expected = transcription(model, loss)
    batch = Batch(MAPS, LABELS[:INSIDE], len(MAPS))
    with torch.no_grad():
        terms, total = loss.terms(model, batch, every=True), loss.total(loss.terms(model, batch))
    assert {name: float(value) for name, value in terms.items()} == pytest.approx(expected, 1e-4)
    assert float(total) == pytest.approx(
        expected["classification"]
        - lambdas["expl"] * expected["expl"]
        + lambdas["mse"] * expected["mse"]
        + lambdas["norm"] * expected["norm"]
        - lambdas["sep"] * expected["sep"],
        1e-4,
    )


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("threshold", [None, -1e9], ids=["singular scatter", "none rejected"])
def test_small_batches_keep_gradients_finite(tmp_path, recipe, threshold):
    statistics = measure_patches([stored(tmp_path / "maps", MAPS)], torch.device("cpu"))
    model, loss = (
        initial_model(statistics, RECIPES[recipe], 14, "learned"),
        objective(recipe, threshold),
    )
    terms = loss.terms(model, Batch(MAPS[:10], LABELS[:5], 10))
    loss.total(terms).backward()
    assert (terms["sep"] == 0) == (threshold is not None)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_term_that_is_not_finite_is_named():
    loss, model = objective("paper", mse=1e300), ConceptModel(torch.rand(16, 5), 8)
    with pytest.raises(OodlensError, match=r"'mse'.*lambda\.mse"):
        loss.total(loss.terms(model, Batch(MAPS, LABELS[:INSIDE], len(MAPS))))
