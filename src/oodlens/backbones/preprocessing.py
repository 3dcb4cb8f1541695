"""How an image becomes a classifier's input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as transforms

from oodlens.errors import OodlensError

_INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "box", "hamming", "lanczos")
_LONGEST_ASPECT = 50


@dataclass(frozen=True)
class Preprocessing:
    """Resize, crop the centre, scale to [0, 1] and normalise, exactly as torchvision does.

    `size` is the crop, a side or (height, width). `resize` is the shorter side before the crop,
    or (height, width) to stretch to; None means `size`.
    """

    size: int | tuple[int, int] = 224
    resize: int | tuple[int, int] | None = None
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    interpolation: str = "bilinear"

    def __post_init__(self) -> None:
        for name in ("size", "resize"):
            value = self.size if getattr(self, name) is None else getattr(self, name)
            sides = np.ravel(value).tolist()
            if len(sides) > 2 or not all(isinstance(s, int) and 0 < s <= 4096 for s in sides):
                raise OodlensError(
                    f"The preprocessing's {name} must be a side or [height, width], "
                    f"from 1 to 4096 pixels, not {value}."
                )
            object.__setattr__(self, name, sides[0] if len(sides) == 1 else tuple(sides))
        for name in ("mean", "std"):
            values = np.ravel(getattr(self, name)).tolist()
            if len(values) not in (1, 3) or not all(isinstance(v, int | float) for v in values):
                raise OodlensError(f"The preprocessing's {name} needs 3 numbers, not {values}.")
            object.__setattr__(self, name, tuple(map(float, values * (3 // len(values)))))
        if min(self.std) <= 0:
            raise OodlensError(f"The preprocessing's std must be positive, not {self.std}.")
        if self.interpolation not in _INTERPOLATIONS:
            raise OodlensError(
                f"Unknown interpolation '{self.interpolation}'. Use {', '.join(_INTERPOLATIONS)}."
            )

    @classmethod
    def from_transform(cls, transform: Any) -> "Preprocessing":
        """Read a torchvision or timm evaluation transform, so that a run can store it as data."""
        if hasattr(transform, "crop_size"):  # What torchvision's `weights.transforms()` returns.
            sizes = transform.crop_size, transform.resize_size
            return cls(*sizes, transform.mean, transform.std, _mode(transform))
        found: dict[str, Any] = {"mean": 0.0, "std": 1.0}
        for step in getattr(transform, "transforms", [transform]):
            kind = type(step).__name__
            if kind == "Resize" and "size" not in found and not step.max_size:
                found |= {"resize": step.size, "interpolation": _mode(step)}
            elif kind == "CenterCrop":
                found["size"] = step.size
            elif kind == "Normalize":
                found |= {"mean": step.mean, "std": step.std}
            elif kind not in ("ToTensor", "MaybeToTensor", "ToImage", "ToDtype", "ToPureTensor"):
                raise OodlensError(
                    f"The transform's step {kind} is not supported here. Keep to Resize, "
                    "CenterCrop, ToTensor and Normalize, and move the rest into the model."
                )
        if "resize" not in found:
            raise OodlensError("The transform has no Resize. Add one, as images vary in size.")
        return cls(**{"size": found["resize"]} | found)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width of the model's input."""
        return (self.size, self.size) if isinstance(self.size, int) else self.size

    def crop(self, image: Image.Image, interpolation: str | None = None) -> Image.Image:
        """The part of the image that the model sees. Masks take `interpolation="nearest"`."""
        longest = _LONGEST_ASPECT * min(image.size)
        if isinstance(self.resize, int) and max(image.size) > longest:
            # Enlarging all of a thin strip would take gigabytes.
            image = transforms.center_crop(image, [min(s, longest) for s in image.size[::-1]])
        mode = InterpolationMode(interpolation or self.interpolation)
        return transforms.center_crop(transforms.resize(image, self.resize, mode), self.shape)

    def pixels(self, crops: list[Image.Image], device: torch.device | str = "cpu") -> Tensor:
        """Cropped images as [B, 3, H, W] in [0, 1], channels-last."""
        stacked = torch.from_numpy(np.stack([np.asarray(crop) for crop in crops]))
        return stacked.to(device).permute(0, 3, 1, 2).float().div_(255)

    def blank(self) -> Tensor:
        """One grey image as pixels, for finding out shapes."""
        return torch.full((1, 3, *self.shape), 0.5)

    def normalise(self, pixels: Tensor) -> Tensor:
        mean, std = (pixels.new_tensor(each).view(3, 1, 1) for each in (self.mean, self.std))
        return (pixels - mean).div_(std)


def _mode(step: Any) -> str:
    return str(getattr(step.interpolation, "value", step.interpolation))
