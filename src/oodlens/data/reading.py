"""Decode an image file as a viewer shows it."""

import os
import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from oodlens.errors import OodlensError

# Admits 108-megapixel phone photos; one such image takes about 500 MB once decoded.
MAX_PIXELS = 120_000_000
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm"}
    | {".tif", ".tiff", ".webp"}
)
# Pillow goes by content, not suffix, and hands some other formats (EPS) to outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")

# MAX_PIXELS decides on size. Set once, as `catch_warnings` is unsafe when threads decode.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImage(OodlensError):
    """A file that cannot be decoded. The message is its path and the reason."""


def read_image(path: str | os.PathLike[str], at_least: int | None = None) -> Image.Image:
    """The upright RGB image. A large JPEG may come reduced, with both sides >= `at_least`."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if at_least:
                image.draft(None, (at_least, at_least))
            image.load()
            return to_rgb(_upright(image))
    except Image.DecompressionBombError:
        reason = f"past the limit of {MAX_PIXELS:,} pixels; scale it down"
    except UnidentifiedImageError:
        reason = "not an image in a supported format" if os.path.getsize(path) else "empty file"
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or f"truncated or damaged ({error})"
    raise UnreadableImage(f"{os.fspath(path)}: {reason}")


def to_rgb(image: Image.Image) -> Image.Image:
    """Eight-bit RGB, with transparent areas white."""
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips deep grey at 255, which turns it white.
        grey = np.nan_to_num(np.asarray(image, dtype=np.float32))
        white = 1.0 if image.mode == "F" and grey.max() <= 1 else 65535.0
        if not image.mode.startswith("I;16") and white > 1 and grey.max() <= 255:
            white = 255.0
        image = Image.fromarray(np.rint(np.clip(grey / white, 0, 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _upright(image: Image.Image) -> Image.Image:
    try:
        ImageOps.exif_transpose(image, in_place=True)
    except (OSError, SyntaxError, ValueError, TypeError):
        return image  # Viewers show the pixels even when the EXIF block is damaged.
    return image
