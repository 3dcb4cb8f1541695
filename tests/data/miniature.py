"""Miniature copies of the paper's archives, and a loopback server for them.

Import the `archive_server` fixture, then call
`download(names, root, archive_server.url, archive_server.checksums)`.
"""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

AWA2_CLASSES = ("antelope", "grizzly+bear", "killer+whale")
MODIFIED = "Mon, 01 Jan 2018 00:00:00 GMT"


def jpeg(seed, colour=None):
    """A small noisy picture around `colour`."""
    rng = np.random.default_rng(seed)
    base = rng.integers(0, 256, 3) if colour is None else np.array(colour)
    pixels = (base + rng.normal(0, 30, (6, 8, 3))).clip(0, 255).astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).resize((64, 48)).save(buffer, "JPEG")
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    """A member whose content is text becomes a symlink to that path."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname = tarfile.SYMTYPE, content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def miniature_archives(count=20):
    """Archives by file name, with `count` images per AwA2 class, COCO part and test set.

    Every fourth COCO image has an animal.
    """
    top = "Animals_with_Attributes2"
    listing = "".join(f"{n:6d}\t{name}\n" for n, name in enumerate(AWA2_CLASSES, 1))
    awa2 = {f"{top}/classes.txt": listing}
    for label, name in enumerate(AWA2_CLASSES):
        for i in range(count):
            picture = jpeg([0, label, i], 50 + 150 * np.eye(3)[label])
            awa2[f"{top}/JPEGImages/{name}/{name}_{10001 + i}.jpg"] = picture
    archives = {"AwA2-data.zip": zipped(awa2)}
    annotations = {}
    for part, ids in (("train2017", range(count)), ("val2017", range(count, 2 * count))):
        archives[f"{part}.zip"] = zipped({f"{part}/{i:012d}.jpg": jpeg([1, i]) for i in ids})
        annotations[f"annotations/instances_{part}.json"] = json.dumps(
            {
                "images": [{"id": i, "file_name": f"{i:012d}.jpg"} for i in ids],
                "annotations": [{"image_id": i, "category_id": 3 if i % 4 else 17} for i in ids],
                "categories": [
                    {"id": 3, "name": "car", "supercategory": "vehicle"},
                    {"id": 17, "name": "cat", "supercategory": "animal"},
                ],
            }
        )
    archives["annotations_trainval2017.zip"] = zipped(annotations)
    for seed, file, folder in (
        (2, "Places.tar.gz", "Places/images"),
        (3, "SUN.tar.gz", "SUN/images"),
        (4, "dtd-r1.0.1.tar.gz", "dtd/images/banded"),
    ):
        archives[file] = tarred({f"{folder}/{i:04d}.jpg": jpeg([seed, i]) for i in range(count)})
    return archives


class ArchiveServer(ThreadingHTTPServer):
    """Serves `files`. `drops[file]` lists after how many bytes its next responses break off."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = files
        self.url = f"http://127.0.0.1:{self.server_port}/mirror"
        self.drops = defaultdict(list)
        self.honours_ranges = True
        self.modified = MODIFIED
        self.requests = []  # (file, first byte sent)

    @property
    def checksums(self):
        return {name: hashlib.md5(content).hexdigest() for name, content in self.files.items()}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.removeprefix("/mirror/")
        if name not in server.files:
            self.send_error(404)
            return
        content, start = server.files[name], 0
        if server.honours_ranges and self.headers.get("If-Range") in (None, server.modified):
            start = int(self.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        server.requests.append((name, start))
        body = content[start:]
        self.send_response(200 if not start else 206 if body else 416)
        if start:
            span = f"{start}-{len(content) - 1}" if body else "*"
            self.send_header("Content-Range", f"bytes {span}/{len(content)}")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", server.modified)
        self.end_headers()
        self.wfile.write(body[: server.drops[name].pop(0)] if server.drops[name] else body)

    def log_message(self, *args):
        """Keep the tests' output free of the access log."""


@pytest.fixture
def archive_server(monkeypatch):
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(variable, "127.0.0.1")
    with ArchiveServer(miniature_archives()) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
