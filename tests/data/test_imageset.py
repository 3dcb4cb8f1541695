import os
import pickle
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from data.trees import make_classes
from oodlens.data.folders import read_class_folders
from oodlens.data.imageset import ImageSet
from oodlens.errors import OodlensError


@pytest.fixture
def images(tmp_path):
    return read_class_folders(make_classes(tmp_path / "pets", count=2))


def test_a_subset_keeps_labels_and_pixels_through_pickling(images):
    subset = pickle.loads(pickle.dumps(images.subset([3, 0])))
    assert subset.labels == (1, 0)
    assert subset.image(0).tobytes() == images.image(3).tobytes()


def test_labels_follow_a_models_class_order(images):
    assert images.with_classes(["dog", "emu", "cat"]).labels == (2, 2, 0, 0)
    with pytest.raises(OodlensError, match="'cat' of pets is not among"):
        images.with_classes(["dog", "emu"])
    with pytest.raises(OodlensError, match="more than once"):
        images.with_classes(["dog", "cat", "cat"])


def test_the_fingerprint_covers_files_and_order_only(images):
    before = images.fingerprint()
    assert replace(images, name="other", labels=None).fingerprint() == before
    assert images.subset([1, 0, 2, 3]).fingerprint() != before

    stat = os.stat(images.paths[0])
    time.sleep(0.02)  # File times tick coarsely.
    with open(images.paths[0], "r+b") as file:
        file.write(b"xx")
    os.utime(images.paths[0], ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert images.fingerprint() != before


@pytest.mark.parametrize("labels", [(0,), (0, 2), (-1, 0)])
def test_labels_must_fit(labels):
    with pytest.raises(OodlensError, match="labels"):
        ImageSet("set", ("a", "b"), labels, ("x", "y"))


def test_importing_data_leaves_torch_unloaded():
    code = "import sys, oodlens.data.demo, oodlens.data.synthetic; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
