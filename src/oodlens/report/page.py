"""Self-contained HTML pages: templates, number formats and embedded pictures."""

import base64
import io
import math
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from oodlens import __version__
from oodlens.files import write_bytes

_BYTES_PER_PIXEL = 0.3  # Bounds a page's size whatever its pictures show.


def render(template: str, /, **values: Any) -> str:
    """A template of report/templates. Pages extend base.html; all text is escaped."""
    return environment().get_template(template).render(values)


def write_page(path: Path, template: str, /, **values: Any) -> None:
    # A file name that is not UTF-8 holds lone surrogates.
    write_bytes(path, render(template, **values).encode(errors="backslashreplace"))


@cache
def environment() -> Environment:
    found = Environment(
        loader=PackageLoader("oodlens.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= {"fixed": fixed, "percent": percent, "scaled": scaled, "embed": embed}
    found.filters |= {"counted": counted}
    found.globals["version"] = __version__
    return found


def embed(picture: Image.Image | bytes) -> str:
    """A data URI. Bytes are those of `jpeg`; a picture with transparency becomes a PNG."""
    kind = "jpeg"
    if isinstance(picture, Image.Image) and picture.has_transparency_data:
        picture.save(buffer := io.BytesIO(), "PNG")
        kind, picture = "png", buffer.getvalue()
    content = picture if isinstance(picture, bytes) else jpeg(picture)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg(picture: Image.Image, longest: int | None = None) -> bytes:
    """`longest` limits the sides."""
    picture = picture.convert("RGB")
    if longest:
        picture.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    for quality in (88, 75, 55, 30):
        picture.save(buffer := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        if buffer.tell() <= 1000 + _BYTES_PER_PIXEL * picture.width * picture.height:
            break
    return buffer.getvalue()


def fixed(value: float | None, digits: int = 2, signed: bool = False) -> str:
    if value is None:
        return "undefined"
    return f"{value:{'+' if signed else ''}z,.{digits}f}".replace("-", "−")


def percent(value: float | None, digits: int = 0) -> str:
    return "undefined" if value is None else f"{fixed(100 * value, digits)}%"


def scaled(value: float, scale: float, signed: bool = False) -> str:
    """With the digits that tell apart values `scale` apart: ODIN's scores differ in late ones."""
    digits = 2 - math.floor(math.log10(scale)) if scale > 0 else 3
    return fixed(value, min(max(digits, 0), 12), signed)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
