"""oodlens works outside its checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from commands import tiny

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the project as a git repository, so that building leaves the checkout clean."""
    copy = tmp_path_factory.mktemp("source")
    for name in ("src", "conf"):
        shutil.copytree(
            ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    git = "git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"
    run(*git, "init"), run(*git, "add", "."), run(*git, "commit", "-m", "Copy")
    return copy


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_trains(source, tmp_path, cache_dir, origin):
    pip, site = (sys.executable, "-m", "pip"), tmp_path / "site"
    package = f"git+{source.as_uri()}"
    if origin == "wheel":
        wanted = {
            "oodlens/" + str(path.relative_to(source)).removeprefix("src/oodlens/")
            for folder in ("src/oodlens", "conf")
            for path in (source / folder).rglob("*.*")
        }
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
        assert wanted - set(zipfile.ZipFile(package).namelist()) == set()
    run(*pip, "install", "--no-deps", "--no-build-isolation", "--target", site, package)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    found = run(sys.executable, "-c", "import oodlens.conf as c; print(c.__file__)", **options)
    assert found.startswith(str(site))
    assert "Recipe balanced" in run(site / "bin" / "oodlens", "train", *tiny(cache_dir), **options)
    assert len(list(tmp_path.glob("outputs/*/*/run.json"))) == 1
