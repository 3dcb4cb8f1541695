"""Probe sets: images with a pixel mask for each label. One file per layout."""
