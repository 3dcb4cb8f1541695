"""`oodlens report`"""

from oodlens.cli.config import Config, path, required_path
from oodlens.pipeline.rebuild import rebuild_report
from oodlens.pipeline.workspace import Workspace


def main(config: Config, place: Workspace) -> None:
    folder = required_path(config["run"], "run=DIR, the output folder of `oodlens train`")
    print(f"Report: {rebuild_report(folder, path(config['names']), place.folder)}")
