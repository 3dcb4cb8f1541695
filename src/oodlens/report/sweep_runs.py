"""A sweep's runs, pooled over seeds and over nothing else."""

import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from oodlens.concepts.recipe import RECIPES
from oodlens.metrics.separation import relative_separability
from oodlens.metrics.undefined import Undefined

T = TypeVar("T")
LAMBDAS = ("lambda.mse", "lambda.norm", "lambda.sep")
TITLES = {
    "classification_completeness": "Classification completeness",
    "detection_completeness": "Detection completeness",
    "verdict_agreement": "Verdict agreement",
    "score_correlation": "Score correlation",
    "separability": "Separability",
    "relative_separability": "Relative separability",
    "effect_size": "Effect size",
    "coherency": "Coherency",
    "concepts": "Concepts kept",
}


class Unfinished(NamedTuple):
    name: str
    status: str
    overrides: Sequence[str]
    reason: str


@dataclass(eq=False)
class SweepRun:
    """`config` is flat, has the λ in force, and holds only what bears on the results."""

    name: str
    folder: Path
    config: Mapping[str, Any]
    metrics: Mapping[str, Any]
    warnings: Sequence[str]
    baseline: "SweepRun | None" = None

    def apart_from(self, *keys: str) -> Hashable:
        """Equal for runs that differ only in these keys, or in keys under them."""
        return tuple((k, str(v)) for k, v in sorted(self.config.items()) if not under(k, keys))

    @property
    def lambdas(self) -> tuple[float, ...]:
        return tuple(self.config[key] for key in LAMBDAS)

    @property
    def usual_mse(self) -> float:
        return RECIPES[self.metrics["recipe"]].default_mse(self.metrics["detector"])

    def figure(self, name: str, ood: str) -> float | None:
        if name != "relative_separability":
            value: float | None = self.metrics["ood"][ood].get(name, self.metrics.get(name))
            return value
        if self.baseline is None:
            return None
        try:
            return relative_separability(self._per_class(ood), self.baseline._per_class(ood))
        except Undefined:
            return None

    def _per_class(self, ood: str) -> dict[str, float | None]:
        classes = self.metrics["ood"][ood]["per_class"]
        return {name: figures["separability"] for name, figures in classes.items()}


class Spread(NamedTuple):
    """Over the `defined` seeds. `deviation` is the sample standard deviation."""

    mean: float | None
    deviation: float | None
    defined: int


@dataclass(frozen=True)
class Setting:
    """The runs of one config, one per seed. `extra` holds what else varies beside λ."""

    number: int
    runs: Sequence[SweepRun]
    detector: str
    extra: Mapping[str, Any]

    @property
    def first(self) -> SweepRun:
        return self.runs[0]

    @property
    def recipe(self) -> str:
        return str(self.first.metrics["recipe"])

    def spread(self, name: str, ood: str) -> Spread:
        values = [v for run in self.runs if (v := run.figure(name, ood)) is not None]
        mean = statistics.fmean(values) if values else None
        return Spread(mean, statistics.stdev(values) if len(values) > 1 else None, len(values))


@dataclass(frozen=True)
class Study:
    """The settings that share their data and backbone, so that their figures compare."""

    title: str
    sets: Sequence[str]
    settings: Sequence[Setting]


def link_baselines(runs: Sequence[SweepRun]) -> None:
    baselines = {run.apart_from(*LAMBDAS): run for run in runs if not any(run.lambdas)}
    for run in runs:
        run.baseline = baselines.get(run.apart_from(*LAMBDAS))


def studies(runs: Sequence[SweepRun]) -> list[Study]:
    found: list[Study] = []
    world = ("data", "backbone")
    for own in grouped(runs, lambda run: str(_part(run, world))):
        first, numbered = own[0], sum(len(study.settings) for study in found)
        title = f"data {first.metrics['data']}, backbone {first.metrics['backbone']}"
        names = [(run.metrics["data"], run.metrics["backbone"]) for run in (first, *runs)]
        namesakes = [run for run, name in zip(runs, names[1:], strict=True) if name == names[0]]
        if told := _varying(first, namesakes, world):
            title += f" ({spelled(told)})"
        settings = []
        for number, seeds in enumerate(grouped(sorted(own, key=_order), _config), numbered + 1):
            # A run that two sweeps both made is one piece of evidence.
            distinct = [same[0] for same in grouped(seeds, lambda run: run.config["seed"])]
            settings.append(_setting(number, distinct, own))
        found.append(Study(title, list(first.metrics["ood"]), settings))
    return found


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def under(key: str, parents: Sequence[str]) -> bool:
    return any(key == parent or key.startswith(f"{parent}.") for parent in parents)


def spelled(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}={f'{v:g}' if isinstance(v, float) else v}" for k, v in values.items())


def _setting(number: int, runs: Sequence[SweepRun], study: Sequence[SweepRun]) -> Setting:
    first, name = runs[0], runs[0].metrics["detector"]
    options = _varying(first, [r for r in study if r.metrics["detector"] == name], ("detector",))
    named = ("seed", "detector", "recipe.name", *LAMBDAS)
    extra = _varying(first, study, [key for key in first.config if not under(key, named)])
    return Setting(number, runs, f"{name} ({spelled(options)})" if options else name, extra)


def _varying(run: SweepRun, others: Sequence[SweepRun], keys: Sequence[str]) -> dict[str, Any]:
    own = _part(run, keys).items()
    return {k: v for k, v in own if any(other.config.get(k) != v for other in others)}


def _part(run: SweepRun, keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in sorted(run.config.items()) if under(key, keys)}


def _config(run: SweepRun) -> Hashable:
    return run.apart_from("seed")


def _order(run: SweepRun) -> tuple[Any, ...]:
    """The paper's order of rows within a detector, and controls after learned concepts."""
    metrics, (mse, norm, sep) = run.metrics, run.lambdas
    kind = metrics["recipe"], metrics["detector"], metrics["source"] != "learned", metrics["source"]
    return *kind, run.config["concepts.count"], sep, norm, mse, run.config["seed"]
