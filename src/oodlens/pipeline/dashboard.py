"""`oodlens dashboard`: a W&B workspace over the keys that `tracking` sends."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import wandb

from oodlens.errors import OodlensError
from oodlens.pipeline.login import require_login

_CURVES = (
    *("detection_completeness", "classification_completeness", "separability"),
    *("verdict_agreement", "score_correlation", "coherency"),
)
_LOSSES = ("loss", "loss_classification", "loss_expl", "loss_mse", "loss_norm", "loss_sep")
_FINAL = ("detection_completeness", "verdict_agreement", "separability")
_VARIED = ("recipe", "detector", "lambda_mse", "lambda_norm", "lambda_sep", "concepts_count")


def publish_dashboard(
    entity: str | None, project: str | None, name: str, ood: Sequence[str]
) -> str:
    """Save it as a new view of the project, and return its address."""
    if find_spec("wandb_workspaces") is None:
        raise OodlensError("The dashboard needs an extra. Run: pip install 'oodlens[dashboard]'")
    require_login("online")
    project = project or os.environ.get("WANDB_PROJECT", "oodlens")
    try:
        view = build_dashboard(entity or wandb.Api().default_entity or "", project, name, ood)
        return str(view.save().url)
    except wandb.Error as error:
        raise OodlensError(
            f"Weights & Biases did not take the dashboard: {str(error).splitlines()[0]}\n"
            f"Check entity=TEAM, and that the project '{project}' has a run."
        ) from error


def build_dashboard(entity: str, project: str, name: str, ood: Sequence[str]) -> Any:
    import wandb_workspaces.reports.v2 as wr
    import wandb_workspaces.workspaces as ws

    def curves(names: Sequence[str]) -> list[Any]:
        return [wr.LinePlot(title=each, x="epoch", y=[f"val/{each}"]) for each in names]

    def trade_offs(prefix: str) -> list[Any]:
        figure = {each: wr.SummaryMetric(f"{prefix}/{each}") for each in _FINAL}
        figure["coherency"] = wr.SummaryMetric("test/coherency")
        axes: list[Any] = [*map(wr.Config, _VARIED), *figure.values()]
        pairs: list[tuple[Any, Any]] = [
            (wr.Config("lambda_mse"), figure["detection_completeness"]),
            (wr.Config("lambda_sep"), figure["separability"]),
            (wr.Config("lambda_sep"), figure["coherency"]),
            (figure["separability"], figure["verdict_agreement"]),
            (figure["separability"], figure["coherency"]),
        ]
        return [
            wr.ParallelCoordinatesPlot(
                columns=[wr.ParallelCoordinatesPlotColumn(metric=a) for a in axes]
            ),
            *(wr.ScatterPlot(title=f"{y.name} over {x.name}", x=x, y=y) for x, y in pairs),
        ]

    sections = {
        "Saved models, on validation data": trade_offs("validation"),
        **{f"Saved models, on the test set {each}": trade_offs(f"test/{each}") for each in ood},
        "Each epoch, on validation data": curves(_CURVES),
        "Loss terms": curves(_LOSSES),
        "Concepts and explanations": [
            wr.MediaBrowser(title="Scores in both worlds", media_keys=["histograms"]),
            wr.WeavePanelSummaryTable(table_name="gallery"),
            wr.WeavePanelSummaryTable(table_name="explanations"),
        ],
    }
    return ws.Workspace(
        entity=entity,
        project=project,
        name=name,
        sections=[ws.Section(name=k, panels=v, is_open=True) for k, v in sections.items()],
        settings=ws.WorkspaceSettings(x_axis="epoch", max_runs=20),
    )
