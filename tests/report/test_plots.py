from dataclasses import replace

import numpy as np
import pytest

from oodlens.explain.explanation import Explanation
from oodlens.report import plots, trust
from oodlens.report.content import abridged
from oodlens.report.page import scaled
from oodlens.report.pictures import veil


def explanation(seed, **changes):
    random = np.random.default_rng(seed)
    shares, strengths, usual = random.normal(size=200), *random.uniform(0.5, 2, (2, 200))
    score = 5 + shares.sum()
    verdict = "ID" if score >= 0 else "OOD"
    tables = (dict(enumerate(each.tolist())) for each in (shares, strengths, usual))
    fields = dict(zip(("contributions", "strengths", "usual_strengths"), tables, strict=True))
    fields |= {"residual": 0.0, "important": [0, 1], "characteristic": [2, 3], **changes}
    return Explanation("a.png", "zebra", "zebra", verdict, score, 0, 5, score, verdict, **fields)


@pytest.mark.parametrize("seed", range(12))
def test_an_abridged_explanation_reads_the_same(seed):
    full = explanation(seed)
    short = abridged(full)
    assert len(short.contributions) < 40
    assert (short.sentence, short.leading) == (full.sentence, full.leading)


def test_a_heat_map_is_clear_where_the_concept_fires_and_dark_if_it_is_missing():
    heat = np.zeros((4, 4), np.float32)
    heat[0, 3] = -2

    def darkness(usual):
        tables = {"strengths": {0: 2.0}, "usual_strengths": {0: usual}, "heat_maps": {0: heat}}
        return np.asarray(veil(explanation(0, **tables), 0))[..., 3]

    assert darkness(2.0)[0, -1] == 0 and darkness(2.0)[-1, 0] > 200
    assert darkness(20.0).min() > 200


def test_scores_that_differ_in_late_digits_stay_apart():
    assert scaled(0.1000123, 1e-5) == "0.1000123" and scaled(-1234.5, 900) == "−1,234"
    chart = plots.score_histogram([plots.Series("ID", 0.1 + np.linspace(0, 1e-5, 50))])
    assert ">0.100004<" in chart


def test_histograms_lose_no_image_and_survive_equal_scores():
    series = [plots.Series("a", [*np.linspace(0, 1, 999), 1e9]), plots.Series("b", [0.5] * 3)]
    edges, heights = plots.bin_scores(series, threshold=2)
    assert 2 < edges[-1] < 3 and [each.sum() for each in heights] == pytest.approx([1, 1])
    assert "nan" not in plots.score_histogram(series[1:], 0.5)
    assert "nan" not in plots.curves([1, 2], [plots.Series("a", [None, 1.0])])


@pytest.mark.parametrize(
    ("agreement", "at_random", "grade"),
    [(0.99, 0.1, "good"), (0.9, 0.1, "fair"), (0.6, 0.1, "poor"), (0.99, 0.4, "fair")],
)
def test_trust_follows_the_worst_check_on_the_worst_set(agreement, at_random, grade):
    perfect = {"verdict_agreement": 1.0, "score_correlation": 1.0}
    metrics = {
        "ood": {"easy": perfect, "hard": perfect | {"verdict_agreement": agreement}},
        "why": {"recovered": 0.8, "moved_at_random": at_random, "residual": 0.0},
        "coherency": 0.7,
    }
    checks = trust.checks(metrics)
    assert (trust.overall(checks), checks["agreement"].where) == (grade, "hard")


def test_a_blamed_concept_of_usual_strength_is_not_called_missing():
    level = dict.fromkeys(range(200), 1.0)
    found = replace(explanation(0), strengths=level, usual_strengths=level)
    found = replace(found, verdict="OOD", concept_world_verdict="OOD")
    assert found.missing == [] and found.cause == found.blamed[0]
    assert f"concept {found.cause} lowers the score most, though at 100%" in found.sentence
