"""`oodlens report`"""

from oodlens.explain.patches import Patch
from oodlens.features.splits import FeatureSplits
from oodlens.pipeline.results import Results
from oodlens.pipeline.run import StoredRun


def write_report(
    run: StoredRun, splits: FeatureSplits, results: Results, patches: list[list[Patch]]
) -> None:
    pass
