import pickle

import pytest
from PIL import Image

from data.trees import make_classes
from oodlens.data.sources import open_images
from oodlens.data.synthetic import synthetic_set
from oodlens.errors import OodlensError


def test_images_are_varied_and_repeatable(tmp_path):
    images = synthetic_set(open_images(make_classes(tmp_path)), 60, seed=0)
    pixels = [images.image(index).tobytes() for index in range(60)]
    assert len(set(pixels)) == 60
    assert {len(each) for each in pixels} == {224 * 224 * 3}
    assert pickle.loads(pickle.dumps(images.subset([7]))).image(0).tobytes() == pixels[7]


def test_the_fingerprint_follows_seed_and_sources(tmp_path):
    train = open_images(make_classes(tmp_path))
    cases = [(train, 0), (train, 0), (train, 1), (train.subset([0, 1]), 0)]
    first, same, *others = (synthetic_set(source, 5, seed).fingerprint() for source, seed in cases)
    assert first == same
    assert first not in others


def test_unreadable_and_tiny_sources(tmp_path):
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(OodlensError, match="No image of"):
        synthetic_set(open_images(tmp_path), 1, 0).image(0)
    Image.new("RGB", (1, 1)).save(tmp_path / "dot.png")
    images = synthetic_set(open_images(tmp_path), 20, 0)
    assert {images.image(index).size for index in range(20)} == {(224, 224)}
