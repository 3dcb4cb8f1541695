"""The concept model and its objective."""
