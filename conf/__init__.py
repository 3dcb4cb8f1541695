"""Hydra configs, installed as the package `oodlens.conf`."""
