"""The same as `oodlens train`."""

from oodlens.cli.main import main

if __name__ == "__main__":
    main("train")
