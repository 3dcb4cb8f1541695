"""Fetch one file over HTTP, resuming where an earlier attempt stopped."""

import hashlib
import shutil
import time
from pathlib import Path

import requests
from rich.progress import Progress

_TIMEOUT = (15, 60)  # Seconds to connect, and to wait for the next bytes.
_PAUSES = (0.2, 2.0, 10.0)  # Seconds before each attempt after one that brought nothing new.
_BUSY = frozenset({408, 429, 500, 502, 503, 504})
_DROPPED = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)


class FetchError(Exception):
    """Why an archive could not be fetched or unpacked. The caller adds the address and the fix."""


def fetch(url: str, target: Path, md5: str | None, progress: Progress) -> None:
    """`target` appears only when it is whole and matches `md5`; until then it is a .part file."""
    partial = target.with_name(target.name + ".part")
    if target.exists():
        target.replace(partial)
    else:
        partial.touch()
        _complete(url, partial, progress)
    if md5 is not None:
        with partial.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        if found.hexdigest() != md5.lower():
            partial.unlink()
            raise FetchError(f"its MD5 checksum is {found.hexdigest()} and should be {md5}")
    partial.replace(target)


def require_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise FetchError(
            f"it needs {size / 1e9:.1f} GB of disk space, and {free / 1e9:.1f} GB is free"
        )


def _complete(url: str, partial: Path, progress: Progress) -> None:
    pauses, most = iter(_PAUSES), partial.stat().st_size
    while True:
        try:
            _append(url, partial, progress)
            return
        except _DROPPED:
            if (size := partial.stat().st_size) > most:
                pauses, most = iter(_PAUSES), size
            if (pause := next(pauses, None)) is None:
                raise FetchError("the connection keeps failing; a rerun resumes") from None
            time.sleep(pause)
        except requests.RequestException as error:
            raise FetchError(str(error)) from None


def _append(url: str, partial: Path, progress: Progress) -> None:
    have = partial.stat().st_size
    version = partial.with_name(partial.name + ".version")
    headers = {"Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
        if version.exists():  # A file that has changed on the server then comes whole.
            headers["If-Range"] = version.read_text()
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
        status, span = response.status_code, response.headers.get("Content-Range", "")
        if status == 416 and span == f"bytes */{have}":
            return
        if status == 416 or (status == 206 and not span.startswith(f"bytes {have}-")):
            partial.write_bytes(b"")
            raise requests.ConnectionError
        if status in _BUSY:
            raise requests.ConnectionError
        if status not in (200, 206):
            raise FetchError(f"the server answered {status} {response.reason}")
        if status == 200:
            have = 0
            version.unlink(missing_ok=True)
            if modified := response.headers.get("Last-Modified"):
                version.write_text(modified)
        left = int(response.headers.get("Content-Length", 0))
        # Photos do not compress, so unpacking takes the archive's size once more.
        require_space(partial.parent, have + 2 * left)
        task = progress.add_task(partial.stem, total=have + left if left else None, completed=have)
        try:
            with partial.open("ab" if have else "wb") as file:
                for chunk in response.iter_content(1 << 16):
                    progress.advance(task, file.write(chunk))
        finally:
            progress.remove_task(task)
