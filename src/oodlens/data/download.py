"""Fetch the paper's data sets. A set's folder appears whole or not at all."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from oodlens.data.published.catalogue import PUBLISHED, folder_of, read_published
from oodlens.data.published.transfer import FetchError, fetch
from oodlens.data.published.unpacking import BadArchive, unpack
from oodlens.errors import OodlensError


def download(
    names: Sequence[str],
    root: Path,
    mirror: str | None = None,
    checksums: Mapping[str, str | None] | None = None,
) -> None:
    """Put each named set under `root`, unless it is there. One that fails does not stop the rest.

    `mirror` replaces the host and folder of every address. `checksums` maps an archive's file
    name, or a set's name, to the MD5 that replaces the published one, or to None for no check.
    """
    for name in names:
        if name not in PUBLISHED:
            raise OodlensError(
                f"'{name}' is not a published set. Choose from {', '.join(PUBLISHED)}."
            )
    root = Path(root).expanduser().absolute()
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    failures = []
    for name in dict.fromkeys(names):
        folder = folder_of(name, root)
        try:
            if _is_filled(folder):
                count = len(read_published(name, root))
                console.print(f"{name}: using the {count:,} images already in {folder}")
            else:
                count = _install(name, folder, mirror, checksums or {})
                console.print(f"{name}: {count:,} images in {folder}")
        except OodlensError as error:
            failures.append(str(error))
        except OSError as error:
            failures.append(f"Cannot fill {folder}: {error}. Choose another data.root.")
    if failures:
        raise OodlensError("\n".join(failures))


def _is_filled(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _install(
    name: str, folder: Path, mirror: str | None, checksums: Mapping[str, str | None]
) -> int:
    # Beside the final folder, so that one rename completes the set.
    work = folder.parent / ".downloads" / name
    work.mkdir(parents=True, exist_ok=True)
    staging = work / "unpacked"
    try:
        lock = FileLock(work.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        raise OodlensError(
            f"Another process is downloading {name} to {folder}. Wait for it."
        ) from None
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with lock, Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        shutil.rmtree(staging, ignore_errors=True)  # Left by a run that was killed.
        staging.mkdir()
        try:
            for archive in PUBLISHED[name].archives:
                url = f"{mirror.rstrip('/')}/{archive.file}" if mirror else archive.url
                md5 = checksums.get(archive.file, checksums.get(name, archive.md5))
                fetch(url, work / archive.file, md5, progress)
                unpack(work / archive.file, staging, progress)
            # COCO's archives have no common top folder; the others do.
            unpacked = staging / folder.name if (staging / folder.name).is_dir() else staging
            count = _count(name, unpacked)
            unpacked.replace(folder.resolve())
        except (FetchError, OSError) as error:
            if isinstance(error, BadArchive):
                (work / archive.file).unlink()
            raise OodlensError(
                f"Cannot get {name} from {url}: {error}.\n"
                f"Try again or name a mirror, or fetch it by hand and unpack it to fill {folder}."
            ) from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        shutil.rmtree(work)
    return count


def _count(name: str, unpacked: Path) -> int:
    try:
        return len(PUBLISHED[name].read(unpacked))
    except (OSError, ValueError) as error:
        raise BadArchive(f"it does not have the published layout ({error})") from None
