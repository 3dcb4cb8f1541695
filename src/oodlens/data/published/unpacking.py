"""Unpack zip and tar archives. Only plain files are written, and only inside the given folder."""

import gzip
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import IO

from rich.progress import Progress

from oodlens.data.published.transfer import FetchError, require_space


class BadArchive(FetchError):
    """The archive itself is at fault, so keeping it is of no use."""


def unpack(archive: Path, folder: Path, progress: Progress) -> None:
    try:
        with progress.open(archive, "rb", description=f"Unpacking {archive.name}") as file:
            (_unzip if archive.suffix == ".zip" else _untar)(file, folder)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, gzip.BadGzipFile) as error:
        raise BadArchive(f"it is not a whole archive ({error})") from None


def _unzip(file: IO[bytes], folder: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        require_space(folder, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            target = _inside(folder, member.filename)
            if not member.is_dir():
                _write(archive.open(member), target)


def _untar(file: IO[bytes], folder: Path) -> None:
    with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            target = _inside(folder, member.name)
            if member.isfile() and (content := archive.extractfile(member)):
                require_space(folder, member.size)
                _write(content, target)
            elif not member.isdir():
                raise BadArchive(f"its member '{member.name}' is a link or a device")
        while stream.read(1 << 16):  # gzip checks its CRC only at the very end.
            pass


def _inside(folder: Path, name: str) -> Path:
    path = PureWindowsPath(name)  # Knows both kinds of slash, and drives.
    if path.anchor or ".." in path.parts:
        raise BadArchive(f"its member '{name}' lies outside its folder")
    return folder.joinpath(*path.parts)


def _write(content: IO[bytes], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with content, target.open("wb") as file:
        shutil.copyfileobj(content, file)
