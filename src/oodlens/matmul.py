"""The matrix product behind the hot loops."""

import torch
import torch.nn.functional as F
from torch import Tensor

_SMALL = 2**22  # Multiply-adds below which a convolution's set-up costs more than it saves.
_SMALL_INPUT = 20_480  # PyTorch does not hand smaller inputs to oneDNN.


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, but through oneDNN on the CPU.

    PyTorch sends float32 products to MKL, which leaves AVX-512 unused on AMD processors. The same
    product as a 1×1 convolution goes to oneDNN, which does not. The dilation changes nothing but
    keeps it there on a single thread too.
    """
    large = x.numel() > _SMALL_INPUT and x.numel() * len(weight) >= _SMALL
    if not (large and x.is_cpu and x.dtype == torch.float32 and torch.backends.mkldnn.enabled):
        return F.linear(x, weight, bias)
    row = x.reshape(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
    product = F.conv2d(row, weight.contiguous()[:, :, None, None], bias, dilation=2)
    return product.permute(0, 2, 3, 1).reshape(*x.shape[:-1], len(weight))


def matmul(x: Tensor, matrix: Tensor) -> Tensor:
    """`x @ matrix` for x [..., k] and matrix [k, n]."""
    return linear(x, matrix.T)
