"""`oodlens summarize`"""

from collections.abc import Sequence
from pathlib import Path

from oodlens.cli.config import Config, texts
from oodlens.errors import OodlensError
from oodlens.pipeline.workspace import Workspace


def main(config: Config, place: Workspace) -> None:
    sweeps = [Path(each).expanduser() for each in texts(config["sweep"])]
    if not sweeps:
        raise OodlensError("An argument is missing. Give sweep=DIR, the output folder of a sweep.")
    summarize_into(sweeps, place.folder)


def summarize_into(sweeps: Sequence[Path], output: Path) -> None:
    from oodlens.pipeline.summarize import summarize

    page = summarize(sweeps, output)
    print(f"Tables: {output / 'summary'}.{{csv,md,tex}}\nSummary: {page}")
