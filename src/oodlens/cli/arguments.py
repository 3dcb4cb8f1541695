"""Take arguments as people type them, where Hydra's grammar is stricter."""

from collections.abc import Sequence
from importlib.resources import files

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import OverrideParseException


def quoted(argument: str) -> str:
    """Quote a path that Hydra cannot parse, such as one with accents, or each path of a list."""
    key, _, value = argument.partition("=")
    if argument.startswith("-") or not value or value[0] in "'\"{" or _parses(argument):
        return argument
    if value[0] == "[" and value[-1] == "]":
        items = (_quote(item.strip().strip("'\"")) for item in value[1:-1].split(","))
        return f"{key}=[{','.join(items)}]"
    return argument if value[0] == "[" else f"{key}={_quote(value)}"


def accept_timm_names(arguments: Sequence[str]) -> None:
    """Let `backbone=NAME` take any timm model. A YAML file of that name comes first."""
    presets = files("oodlens.conf") / "backbone"
    for argument in arguments:
        if argument.startswith("backbone="):
            for name in argument.removeprefix("backbone=").split(","):
                if not (presets / f"{name}.yaml").is_file():
                    ConfigStore.instance().store(name, {"name": name}, group="backbone")


def _parses(argument: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([argument])
    except OverrideParseException:
        return False
    return True


def _quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
