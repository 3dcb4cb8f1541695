"""`oodlens explain`"""

from oodlens.cli.config import Config, path, required_path, texts
from oodlens.data.sources import open_images
from oodlens.pipeline.folder import read_record
from oodlens.pipeline.workspace import Workspace

_SHOWN = 50


def main(config: Config, place: Workspace) -> None:
    folder = required_path(config["run"], "run=DIR, the output folder of `oodlens train`")
    record = read_record(folder)
    required_path(config["images"], "images=FILE_OR_DIR")
    sources = texts(config["images"])
    images = open_images(sources[0] if len(sources) == 1 else sources)

    from oodlens.cli.models import open_run
    from oodlens.pipeline.explain import PAGE, explain

    against = None if config["against"] is None else str(config["against"])
    run = open_run(folder, config)
    explanations = explain(run, images, against, path(config["names"]), place.folder)
    print(f"Recipe {record['recipe']['name']}, data {record['data']['name']}.")
    for each in explanations[:_SHOWN]:
        # A file name that is not UTF-8 cannot be printed as it is.
        print(f"{each.path}\n  {each.sentence}".encode(errors="backslashreplace").decode())
    if len(explanations) > _SHOWN:
        print(f"… and {len(explanations) - _SHOWN} more.")
    rejected = sum(each.verdict == "OOD" for each in explanations)
    print(f"{rejected} of {len(explanations)} rejected. Explanations: {place.folder / PAGE}")
