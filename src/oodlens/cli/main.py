"""`oodlens VERB key=value …`: pick the verb's config, hand over to Hydra, and report errors."""

import logging
import os
import sys
from functools import partial, update_wrapper
from importlib import import_module
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from oodlens import __version__
from oodlens.allocator import keep_freed_memory
from oodlens.cli.arguments import accept_timm_names, quoted
from oodlens.cli.config import check_groups, plain
from oodlens.cli.multirun import sweep_folder
from oodlens.errors import OodlensError
from oodlens.pipeline.workspace import workspace

log = logging.getLogger(__name__)

# Each verb has conf/VERB.yaml, and a module here with `main(config, workspace)`.
VERBS = {
    "train": "learn concepts that reproduce a detector, and write a run",
    "evaluate": "measure a run's concepts on other OOD sets",
    "explain": "say why each image is accepted or rejected",
    "align": "name concepts or units by the labels that they fire on",
    "report": "write a run's report again, with names",
    "summarize": "tables and plots of a sweep",
    "dashboard": "build a ready workspace in Weights & Biases",
    "download": "fetch the paper's data sets",
    "cache": "list or clear the feature cache",
}


def main(verb: str | None = None) -> None:
    verb = verb or _take_verb()
    sys.path.append(os.getcwd())  # So that a `_target_` finds the user's own modules.
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and the message is ours to word.
    sys.argv[1:] = map(quoted, sys.argv[1:])
    accept_timm_names(sys.argv[1:])
    task = update_wrapper(partial(_run_job, verb), _run_job)
    try:
        hydra.main("pkg://oodlens.conf", verb, version_base="1.3")(task)()
    except OodlensError as error:
        sys.exit(f"Error: {error}")
    except (HydraException, OmegaConfBaseException) as error:
        sys.exit(f"Error: {_summary(error)}")
    except KeyboardInterrupt:
        sys.exit(130)


def _run_job(verb: str, config: DictConfig) -> None:
    keep_freed_memory()
    settings = HydraConfig.get()
    folder, values = Path(settings.runtime.output_dir), plain(config)
    sweep = sweep_folder()
    if settings.runtime.cwd not in sys.path:  # A launcher's worker has not been through `main`.
        sys.path.append(settings.runtime.cwd)
    try:
        with workspace(folder, verb, values, tuple(settings.overrides.task), sweep) as place:
            if not place.leader:
                logging.getLogger("oodlens").setLevel(logging.ERROR)
            check_groups(values)
            import_module(f"oodlens.cli.{verb}").main(values, place)
    except Exception as error:
        if sweep is not None:  # The sweep goes on, and ends with the first error.
            log.error("Job %s failed: %s", settings.job.num, error)
        elif isinstance(error, OodlensError):
            sys.exit(f"Error: {error}")  # Here, before Hydra adds lines of its own.
        raise


def _take_verb() -> str:
    first = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if first in VERBS:
        return sys.argv.pop(1)
    if first in ("-h", "--help"):
        verbs = "\n".join(f"  {name:<10} {purpose}" for name, purpose in VERBS.items())
        print(f"Usage: oodlens VERB [key=value ...]\n\n{verbs}\n\nSee: oodlens VERB --help")
        sys.exit(0)
    if first == "--version":
        print(f"oodlens {__version__}")
        sys.exit(0)
    if "=" not in first and not first.startswith("-"):
        sys.exit(f"Error: unknown command '{first}'. Use one of {', '.join(VERBS)}.")
    return "train"  # Lightning starts the other ranks with what remains of the arguments.


def _summary(error: Exception) -> str:
    """Hydra's message, without its search path and pointers."""
    text = str(error).split("Config search path")[0].split("See https")[0].split("full_key:")[0]
    if "Available options" in text:
        problem, options = text.split("Available options")
        return f"{problem.strip()}. Use {', '.join(options.split(':', 1)[1].split())}."
    return " ".join(text.split()) + " (For the keys and their syntax: --help)"
