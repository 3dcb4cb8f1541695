"""Whether Weights & Biases can be used, found out from local files alone."""

import os

import wandb
from requests.utils import get_netrc_auth

from oodlens.errors import OodlensError

_MODES = ("online", "offline", "disabled")


def require_login(mode: str | None, otherwise: str = "") -> None:
    """W&B itself would prompt for a key, which hangs a job that nobody is watching."""
    if mode is not None and mode not in _MODES:
        raise OodlensError(f"Unknown logger.mode '{mode}'. Use {', '.join(_MODES)}.")
    settings = wandb.Settings(quiet=True)
    settings.update_from_system_settings()
    settings.update_from_env_vars(dict(os.environ))
    if (mode or settings.mode) in ("offline", "dryrun", "disabled"):
        return
    if not (settings.api_key or settings.identity_token_file or get_netrc_auth(settings.base_url)):
        raise OodlensError(
            "You are not logged in to Weights & Biases. "
            f"Run `wandb login` or set WANDB_API_KEY{otherwise}."
        )
