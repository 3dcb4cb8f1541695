"""Exact quantiles of a stream, in memory that does not depend on its length."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

_DIGITS = ((21, 11), (10, 11), (0, 10))  # The position and width of each, in a float's 32 bits.
_SIGN = np.uint32(1 << 31)


def top_quantile(
    batches: Callable[[], Iterable[NDArray[np.float32]]], columns: int, share: ArrayLike
) -> NDArray[np.float32]:
    """Per column of batches [n, columns], the least value that at most `share` of them exceed.

    A radix selection: each of three passes counts one digit of the values' bits, among the values
    that share the digits found so far.
    """
    found, every = np.zeros(columns, np.uint32), np.arange(columns)
    above = None  # How many of the remaining values may exceed the answer.
    for shift, width in _DIGITS:
        counts = np.zeros(columns << width, np.int64)
        for batch in batches():
            keys = _ordered(batch) >> shift
            if above is None:
                cells = keys + (every << width)
            else:
                rows, chosen = np.nonzero(keys >> width == found)
                cells = (keys[rows, chosen] & ((1 << width) - 1)) + (chosen << width)
            counts += np.bincount(cells.ravel(), minlength=len(counts))
        from_top = counts.reshape(columns, -1)[:, ::-1].cumsum(1)
        if above is None:
            total = from_top[:, -1]
            above = np.minimum(np.floor(total * np.asarray(share) + 1e-9), total - 1)
        steps = (from_top <= above[:, None]).sum(1)
        above = above - np.where(steps > 0, from_top[every, steps - 1], 0)
        found = found << width | ((1 << width) - 1 - steps).astype(np.uint32)
    return np.where(found >= _SIGN, found ^ _SIGN, ~found).view(np.float32)


def _ordered(values: NDArray[np.float32]) -> NDArray[np.uint32]:
    """Integers that sort as the floats do."""
    bits = values.view(np.int32)
    return (bits ^ (bits >> 31)).view(np.uint32) & ~_SIGN | ~bits.view(np.uint32) & _SIGN
