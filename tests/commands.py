"""Run the command line in this process, which spares each test the import of torch."""

import logging
import sys
from unittest import mock

import pytest

from oodlens.cli.main import main


def tiny(cache_dir):
    """Overrides for a run that takes a few seconds. Later ones win."""
    return [
        "backbone=tiny",
        "++data.images_per_class=15",
        "concepts.count=12",
        "trainer.max_epochs=2",
        "recipe.steps_per_epoch=5",
        "recipe.batch_size=16",
        "report=false",
        f"cache_dir={cache_dir}",
    ]


def oodlens(*arguments):
    root = logging.getLogger()
    with (
        mock.patch.object(sys, "argv", ["oodlens", *map(str, arguments)]),
        mock.patch.object(sys, "path", list(sys.path)),
        mock.patch.object(root, "handlers", []),  # Hydra replaces them.
    ):
        main()


def error_of(*arguments):
    """The message of a command that must fail in at most two lines."""
    with pytest.raises(SystemExit) as stopped:
        oodlens(*arguments)
    message = stopped.value.code
    assert isinstance(message, str) and len(message.splitlines()) <= 2, message
    return message


def on_folders(root):
    return ["data=folders", f"data.id={root}/id", f"data.aux={root}/aux", f"data.ood=[{root}/ood]"]
