"""Seeded, stratified splits."""

import math
import zlib
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oodlens.data.imageset import ImageSet
from oodlens.errors import OodlensError

Indices = NDArray[np.int64]


class Split(NamedTuple):
    """Ascending indices into an image set."""

    train: Indices
    val: Indices
    test: Indices


def split_images(
    images: ImageSet, fractions: Sequence[float] = (0.6, 0.2, 0.2), seed: int = 0
) -> Split:
    """Split within each class. A given split stands, and parts that it lacks come out of train.

    Only the order of the images and the class names matter, not where the files lie.
    """
    shares = _checked(fractions)
    given = images.given_split or ("train",) * len(images)
    if unknown := set(given) - set(Split._fields):
        raise OodlensError(f"Unknown split '{min(unknown)}'. Use train, val or test.")
    carved = [part for part in Split._fields if part == "train" or part not in given]
    parts: dict[str, list[int]] = {part: [] for part in Split._fields}
    pools: dict[str, list[list[int]]] = {}
    for copies in _copies(images, given):
        first = copies[0]
        name = "" if images.labels is None else images.classes[images.labels[first]]
        pool = pools.setdefault(name, [])
        if given[first] == "train":
            pool.append(copies)
        else:
            parts[given[first]] += copies
    for name, pool in (pools or {"": []}).items():
        if len(pool) < len(carved):
            what = f"Class '{name}' of {images.name}" if name else images.name
            kind = "training image(s)" if images.given_split else "image(s)"
            raise OodlensError(
                f"{what} has {len(pool)} {kind}, too few to split: {'/'.join(carved)} takes at "
                f"least {len(carved)}. Add images{', or remove the class' if name else ''}."
            )
        # A stream per class, so that adding or reordering classes leaves the others' split alone.
        order = seeded(seed, name).permutation(len(pool))
        sizes = _sizes(len(pool), [shares[part] for part in carved])
        for part, chosen in zip(carved, np.split(order, np.cumsum(sizes)[:-1]), strict=True):
            parts[part] += [index for position in chosen for index in pool[position]]
    return Split(*(np.array(sorted(indices), dtype=np.int64) for indices in parts.values()))


def hold_out(count: int, fraction: float, seed: int) -> tuple[Indices, Indices]:
    """Training and validation indices for `count` unlabelled images; neither is empty."""
    if not 0 < fraction < 1:
        raise OodlensError(f"The share to hold out must lie between 0 and 1, not {fraction}.")
    if count < 2:
        raise OodlensError(
            f"The auxiliary set has {count} image(s), too few to split for training and "
            "validation. Add images, or use data.aux=synthetic."
        )
    order = seeded(seed, "hold out").permutation(count).astype(np.int64)
    kept, _ = _sizes(count, [1 - fraction, fraction])
    return np.sort(order[:kept]), np.sort(order[kept:])


def seeded(seed: int, purpose: str) -> np.random.Generator:
    """A random stream of its own for each purpose, the same in every process."""
    return np.random.default_rng([seed % 2**64, zlib.crc32(purpose.encode(errors="replace"))])


def _checked(fractions: Sequence[float]) -> dict[str, float]:
    values = list(fractions) if np.iterable(fractions) else []
    if not (
        len(values) == 3
        and all(isinstance(value, Real) and value > 0 for value in values)
        and math.isclose(sum(values), 1, abs_tol=0.011)  # Admits thirds typed as 0.33.
    ):
        raise OodlensError(
            "data.split must be three positive fractions for train, val and test that sum to 1, "
            f"such as [0.6,0.2,0.2], not {fractions}."
        )
    return dict(zip(Split._fields, values, strict=True))


def _copies(images: ImageSet, given: Sequence[str]) -> list[list[int]]:
    """The indices of each distinct image, which must stay in one part."""
    groups = defaultdict(list)
    for index, identity in enumerate(images.identities()):
        groups[identity].append(index)
        first = groups[identity][0]
        if given[first] != given[index]:
            raise OodlensError(
                f"{images.paths[first]} ({given[first]}) and {images.paths[index]} "
                f"({given[index]}) are the same image. Remove one of the two."
            )
    return list(groups.values())


def _sizes(count: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to `shares` that sum to `count`, each at least 1."""
    ideal = np.array(shares) / sum(shares) * count
    sizes = np.maximum(np.floor(ideal), 1).astype(int)
    while sizes.sum() < count:
        sizes[np.argmax(ideal - sizes)] += 1
    while sizes.sum() > count:
        sizes[np.argmax(sizes)] -= 1
    return [int(size) for size in sizes]
