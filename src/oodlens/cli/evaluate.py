"""`oodlens evaluate`"""

from oodlens.cli.config import Config, path, required_path, texts
from oodlens.cli.data import image_sets
from oodlens.data.sources import open_ood
from oodlens.pipeline.folder import read_record
from oodlens.pipeline.workspace import Workspace
from oodlens.report.table import print_figures


def main(config: Config, place: Workspace) -> None:
    folder = required_path(config["run"], "run=DIR, the output folder of `oodlens train`")
    trained_on = read_record(folder)["config"]["data"]
    sources, root = texts(config["data"]["ood"]), path(config["data"]["root"])
    if sources or "name" not in trained_on:
        ood = open_ood(sources, root)
    elif trained_on["name"] == "demo":
        ood = image_sets(trained_on).ood
    else:
        ood = open_ood(texts(trained_on["ood"]), root or path(trained_on["root"]))

    from oodlens.cli.models import open_run
    from oodlens.pipeline.evaluate import evaluate

    print_figures(evaluate(open_run(folder, config), ood, path(config["cache_dir"]), place.folder))
    print(f"Figures and scores: {place.folder}")
