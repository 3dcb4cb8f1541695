"""A figure that has no value."""


class Undefined(Exception):
    """Raised in place of returning 0 or NaN. The message is the reason."""
