"""Classifiers, cut into a feature extractor φ and a head h."""
