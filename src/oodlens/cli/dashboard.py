"""`oodlens dashboard`"""

from oodlens.cli.config import Config, texts
from oodlens.pipeline.dashboard import publish_dashboard
from oodlens.pipeline.workspace import Workspace


def main(config: Config, place: Workspace) -> None:
    entity, project = (config[key] and str(config[key]) for key in ("entity", "project"))
    address = publish_dashboard(entity, project, str(config["name"]), texts(config["ood"]))
    print(f"Dashboard: {address}")
