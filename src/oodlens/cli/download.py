"""`oodlens download`"""

from oodlens.cli.config import Config, required_path, texts
from oodlens.data.download import download
from oodlens.data.published.catalogue import PUBLISHED
from oodlens.errors import OodlensError
from oodlens.pipeline.workspace import Workspace


def main(config: Config, place: Workspace) -> None:
    data = config["data"]
    named = [name for role in ("id", "aux", "ood") for name in texts(data[role])]
    if not (names := [name for name in named if name in PUBLISHED]):
        raise OodlensError(f"Nothing to download. Give data= one of {', '.join(PUBLISHED)}.")
    root = required_path(data["root"], "data.root=DIR, the folder to fill")
    download(names, root, config["mirror"], config["checksums"])
    print(f"{root} holds {', '.join(names)}.")
