"""Shapley values of a game whose every prefix of a permutation comes from one call."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

EXACT_UP_TO = 8

# An order of k players gives the worths [k, ...] of its prefixes. The empty set is worth 0.
Game = Callable[[Tensor], Tensor]


class Shapley(NamedTuple):
    """Both [players, ...]. The standard errors of exact values are 0."""

    values: Tensor
    errors: Tensor


def shapley(game: Game, players: int, permutations: int) -> Shapley:
    return exact(game, players) if players <= EXACT_UP_TO else sampled(game, players, permutations)


def exact(game: Game, players: int) -> Shapley:
    worths: dict[tuple[int, ...], Tensor] = {}
    for size in range(players, 0, -1):
        for subset in combinations(range(players), size):
            if subset not in worths:
                prefixes = (subset[: end + 1] for end in range(size))
                worths |= zip(prefixes, game(torch.tensor(subset)).double(), strict=True)
    worths[()] = torch.zeros_like(worths[(0,)])
    values = torch.stack([worths[()]] * players)
    for subset, worth in worths.items():
        for player in subset:
            without = worths[tuple(other for other in subset if other != player)]
            values[player] += (worth - without) / (
                players * math.comb(players - 1, len(subset) - 1)
            )
    return Shapley(values, torch.zeros_like(values))


def sampled(game: Game, players: int, permutations: int, seed: int = 0) -> Shapley:
    """Each permutation is paired with its reverse, which cancels much of the sampling noise."""
    gains = []
    for order in orders(players, permutations, seed):
        worths = game(order).double()
        gains.append(worths.diff(dim=0, prepend=torch.zeros_like(worths[:1]))[order.argsort()])
    pairs = torch.stack(gains).unflatten(0, (-1, 2)).mean(1)
    return Shapley(pairs.mean(0), pairs.std(0) / math.sqrt(len(pairs)))


def orders(players: int, permutations: int, seed: int = 0) -> Iterator[Tensor]:
    generator = torch.Generator().manual_seed(seed)
    for _ in range(max(2, permutations // 2)):
        order = torch.randperm(players, generator=generator)
        yield from (order, order.flip(0))
