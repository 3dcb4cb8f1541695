import os
from pathlib import Path

import pytest
from hypothesis import settings

# Even offline, W&B would probe the cloud's metadata address and report errors.
os.environ |= {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_X_DISABLE_STATS": "true",
    "WANDB_X_DISABLE_META": "true",
    "WANDB_X_DISABLE_MACHINE_INFO": "true",
}
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Tests run side by side, a process per core.

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def photos():
    folder = ROOT.parent / "shared" / "photos"
    if not folder.is_dir():
        pytest.skip("the real photos are not here")
    return folder


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, cache_dir):
    """The folder of a finished run on a small demo, with its report. Tests must not change it."""
    from commands import oodlens, tiny

    folder = tmp_path_factory.mktemp("tiny") / "run"
    oodlens("train", *tiny(cache_dir), "report=true", f"hydra.run.dir={folder}")
    return folder


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """Generated images: id/ with 8 classes, aux/ and ood/. Tests must not change them."""
    from planted import write_photos

    return write_photos(tmp_path_factory.mktemp("folders"))
