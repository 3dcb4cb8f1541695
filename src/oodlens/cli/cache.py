"""`oodlens cache`"""

from oodlens.cli.config import Config, path
from oodlens.features.inventory import cache_root, clear, list_entries
from oodlens.pipeline.workspace import Workspace


def main(config: Config, place: Workspace) -> None:
    cache_dir, key = path(config["cache_dir"]), config["clear"]
    entries = list_entries(cache_dir) if key is None else clear(cache_dir, str(key))
    for entry in entries:
        size, content = f"{entry.size / 1e9:6.2f} GB", entry.content or "unfinished"
        print(f"{entry.folder.name}  {size}  {entry.written:%Y-%m-%d}  {content}")
    total = f"{len(entries)} entries, {sum(entry.size for entry in entries) / 1e9:.2f} GB"
    print(f"{total} in {cache_root(cache_dir)}" if key is None else f"Removed {total}.")
