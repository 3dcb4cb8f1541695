"""The one exception that oodlens raises on purpose."""


class OodlensError(Exception):
    """A problem that the user can fix. The message names the cause and the fix."""
