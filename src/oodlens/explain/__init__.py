"""Importance, profiles, and the why of one image."""
