"""A command's output folder: claimed for one config, and marked with how the command ended."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from oodlens.errors import OodlensError
from oodlens.files import read_json, write_json
from oodlens.pipeline.folder import CHECKPOINT, JOB, RECORD

_WITHOUT_EFFECT = ("cache_dir", "logger")  # On the results, so they may change on a second try.
_LOCK = ".lock"
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


@dataclass
class Workspace:
    """`job` is the content of job.json. Only the `leader` of a distributed run writes.

    `sweep` is the folder of the multirun that the job belongs to.
    """

    folder: Path
    job: dict[str, Any]
    leader: bool = True
    sweep: Path | None = None

    @property
    def config(self) -> dict[str, Any]:
        return dict(self.job["config"])

    @property
    def finished(self) -> bool:
        """Whether the folder holds a finished training run."""
        return (self.folder / RECORD).exists()

    @property
    def started(self) -> bool:
        return self.finished or (self.folder / CHECKPOINT).exists()

    def bind(self, inputs: Mapping[str, Any]) -> None:
        """Tie the folder to fingerprints of the images and weights, which a config only names."""
        before = self.job.get("inputs", inputs)
        if self.started and (changed := [key for key in inputs if before.get(key) != inputs[key]]):
            raise OodlensError(
                f"The {changed[0]} changed since the run in {self.folder} was made. "
                "Choose another output folder (hydra.run.dir)."
            )
        self.update(inputs=dict(inputs))

    def update(self, **fields: Any) -> None:
        if self.leader and not (self.finished and self.job.get("status") == "finished"):
            self.job |= fields
            write_json(self.folder / JOB, self.job)


@contextmanager
def workspace(
    folder: Path,
    command: str,
    config: Mapping[str, Any],
    overrides: tuple[str, ...] = (),
    sweep: Path | None = None,
) -> Iterator[Workspace]:
    folder = folder.expanduser().absolute()
    # As JSON will hand it back. A value that JSON lacks, such as .nan, becomes text.
    plain = json.loads(json.dumps(config, default=str), parse_constant=str)
    job = {"command": command, "overrides": list(overrides), "config": plain}
    if any(os.environ.get(name, "0") != "0" for name in _RANK_VARIABLES):
        yield Workspace(folder, job, False, sweep)
        return
    with ExitStack() as stack:
        place = Workspace(folder, job, True, sweep)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _earlier_job(place)  # A refused folder is left as it is, its lock included.
            # The wait covers `is_busy`, which holds the lock for an instant.
            stack.enter_context(FileLock(folder / _LOCK, timeout=0.5))
            place.job = _earlier_job(place) or job
            place.update(status="running", error=None)
            yield place
            place.update(status="finished")
        except Timeout:
            raise OodlensError(
                f"Another command is writing to {folder}. Choose another folder."
            ) from None
        except BaseException as error:
            known = _explained(error, folder)
            if place.job.get("status") == "running":
                with suppress(OSError):
                    place.update(status="failed", error=_reason(known))
            if known is error:
                raise
            raise known from error


def is_busy(folder: Path) -> bool:
    """Whether a command is at work there. The system frees the lock of one that was killed."""
    if sys.platform == "win32":  # No lock can be tried there without writing.
        return (folder / _LOCK).exists()
    import fcntl

    try:
        with (folder / _LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _earlier_job(place: Workspace) -> dict[str, Any] | None:
    """The job to take up, if it has the same config. One that produced nothing is overwritten."""
    earlier = read_json(place.folder / JOB) if (place.folder / JOB).exists() else {}
    if not place.started and earlier.get("status") != "finished":
        return None
    fix = "Choose another output folder (hydra.run.dir), or delete that one."
    if earlier.get("command") != place.job["command"]:
        held = "a run" if place.started else f"the output of `oodlens {earlier['command']}`"
        raise OodlensError(f"{place.folder} already holds {held}. {fix}")
    before, now = flatten(earlier["config"]), flatten(place.config)
    for key in sorted(before.keys() | now.keys()):
        if before.get(key) != now.get(key) and key.split(".")[0] not in _WITHOUT_EFFECT:
            raise OodlensError(
                f"{place.folder} was made with another config: {key} was {before.get(key)}, "
                f"and is now {now.get(key)}. {fix}"
            )
    return dict(earlier)


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested config under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def _reason(error: BaseException) -> str:
    if isinstance(error, SystemExit | KeyboardInterrupt):
        return "It was stopped by a signal."
    return str(error) if isinstance(error, OodlensError) else f"{type(error).__name__}: {error}"


def _explained(error: BaseException, folder: Path) -> BaseException:
    """A full disk or a missing permission is the user's to fix, and needs no traceback."""
    if not isinstance(error, OSError) or not error.strerror:
        return error
    where = error.filename or f"{folder} or the feature cache"
    return OodlensError(
        f"{error.strerror}: {where}. Finished results are unharmed. "
        "Free some space or correct the path, and repeat the command."
    )
