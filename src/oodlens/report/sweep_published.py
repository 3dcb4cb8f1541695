"""Table 1 of Choi et al., ICML 2023, as printed there. None of it was measured by oodlens."""

from oodlens.report.sweep_runs import SweepRun

SET_UP = "Inception-V3 on Animals with Attributes, with Places as test OOD"
# By detector and row: classification completeness, detection completeness, relative separability.
# The rows are (λ_mse, λ_norm, λ_sep) = (0, 0, 0), (λ, 0.1, 0), (0, 0, 50) and (λ, 0.1, 50).
TABLE_1 = {
    "msp": [
        (0.977, 0.774, 0.694),
        (0.994, 0.947, 1.892),
        (0.980, 0.814, 2.533),
        (0.984, 0.960, 2.756),
    ],
    "odin": [
        (0.977, 0.742, 0.444),
        (0.994, 0.951, 1.166),
        (0.987, 0.899, 1.785),
        (0.991, 0.973, 1.813),
    ],
    "godin": [
        (0.988, 0.769, 0.506),
        (0.995, 0.951, 1.461),
        (0.981, 0.859, 1.814),
        (0.990, 0.971, 1.835),
    ],
    "energy": [
        (0.977, 0.671, 0.453),
        (0.993, 0.965, 1.266),
        (0.987, 0.779, 1.920),
        (0.980, 0.943, 1.839),
    ],
    "mahalanobis": [
        (0.990, 0.715, 0.571),
        (0.994, 0.950, 1.532),
        (0.985, 0.880, 2.550),
        (0.992, 0.961, 2.616),
    ],
}
_ROWS: list[tuple[bool, float, float]] = [
    (False, 0, 0),
    (True, 0.1, 0),
    (False, 0, 50),
    (True, 0.1, 50),
]


def table_row(run: SweepRun) -> int | None:
    """Which row the run's λ are, if any. λ_mse follows the detector, so any positive one counts."""
    mse, norm, sep = run.lambdas
    row = (mse > 0, norm, sep)
    comparable = run.metrics["detector"] in TABLE_1 and run.metrics["source"] == "learned"
    return _ROWS.index(row) if comparable and row in _ROWS else None


def has_published_set_up(run: SweepRun) -> bool:
    data = run.config.get("data.id"), run.config.get("data.aux")
    return data == ("awa2", "coco") and run.metrics["backbone"].startswith("inception_v3")
