"""Folders of small images for the data tests."""

import zlib

from data.miniature import jpeg


def make_tree(top, *names):
    """Write a distinct picture at each relative path."""
    for name in names:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(jpeg(zlib.crc32(name.encode())))
    return top


def make_classes(top, classes=("cat", "dog"), count=5):
    return make_tree(top, *(f"{name}/{i}.jpg" for name in classes for i in range(count)))
