import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from data.miniature import jpeg
from oodlens.data.reading import UnreadableImage, read_image


def test_every_oddity_loads_as_a_picture(photos):
    images = {path.name: read_image(path) for path in (photos / "oddities").iterdir()}
    assert len(images) == 9
    assert all(image.mode == "RGB" and np.std(image) > 10 for image in images.values())
    assert images["Landscape_6.jpg"].size == (1800, 1200)
    assert images["tbbn3p08.png"].getpixel((0, 0)) == (255, 255, 255)
    assert 80 < np.mean(images["basn0g16.png"]) < 180


@pytest.mark.parametrize(
    ("image", "suffix", "expected"),
    [
        (Image.new("I;16", (4, 4), 128 * 257), "png", (128, 128, 128)),
        (Image.new("I;16", (4, 4), 200), "png", (1, 1, 1)),
        (Image.new("F", (4, 4), 0.2), "tiff", (51, 51, 51)),
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "png", (255, 255, 255)),
        (Image.new("LA", (4, 4), (0, 128)), "png", (127, 127, 127)),
        (Image.new("CMYK", (4, 4), (255, 0, 0, 0)), "jpg", (0, 255, 255)),
        (Image.new("1", (4, 4), 1), "bmp", (255, 255, 255)),
    ],
)
def test_colour_modes(tmp_path, image, suffix, expected):
    image.save(tmp_path / f"a.{suffix}")
    assert read_image(tmp_path / f"a.{suffix}").getpixel((0, 0)) == expected


def test_reduced_decoding_keeps_rotation_and_enough_pixels(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (1600, 800)).save(tmp_path / "a.jpg", exif=exif)
    assert read_image(tmp_path / "a.jpg").size == (800, 1600)
    assert read_image(tmp_path / "a.jpg", at_least=224).size == (400, 800)


def png_claiming(side):
    buffer = io.BytesIO()
    Image.new("L", (1, 1)).save(buffer, "PNG")
    data = buffer.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        (jpeg(0)[:-100], "truncated"),
        (png_claiming(12_000), "limit of 120,000,000 pixels"),
        (png_claiming(50_000), "limit of 120,000,000 pixels"),
        (None, "No such file"),
    ],
    ids=["empty", "text", "truncated", "large", "huge", "missing"],
)
def test_an_unreadable_file_is_named_with_its_reason(tmp_path, content, reason):
    path = tmp_path / "a.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UnreadableImage) as error:
        read_image(path)
    assert reason in str(error.value).split(f"{path}: ")[1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "WEBP", "TIFF", "AVIF"])
def test_a_damaged_file_either_loads_or_is_unreadable(tmp_path, kind):
    path, rng = tmp_path / "a.jpg", np.random.default_rng(0)
    Image.open(io.BytesIO(jpeg(0))).save(path, kind)
    whole, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(30):
        damaged = whole.copy()
        damaged[rng.integers(min(len(whole), 400), size=3)] = 0
        path.write_bytes(damaged.tobytes())
        try:
            assert read_image(path).mode == "RGB"
        except UnreadableImage:
            refused += 1
    assert refused > 0
