"""The words that an image-text model may name concepts with."""

from dataclasses import dataclass
from pathlib import Path

from oodlens.data.probes.probe import label_key
from oodlens.errors import OodlensError

_BUILT_IN = Path(__file__).with_name("vocabulary.txt")
WEAK = 0.05  # Below this lead in cosine, a word often does not fit the patches.


@dataclass(frozen=True)
class Vocabulary:
    """`model` is a SigLIP model's name on the Hugging Face hub, or its folder."""

    words: tuple[str, ...]
    model: str
    tau: float = WEAK


def read_words(path: Path | None) -> tuple[str, ...]:
    """A word or phrase on each line. Lines that start with # are comments."""
    path = path or _BUILT_IN
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise OodlensError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if "\0" in text:
        raise OodlensError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    words: dict[str, str] = {}
    for line in text.splitlines():
        word = " ".join(line.split()).strip(',;" ')  # A spreadsheet adds quotes and separators.
        if word and not word.startswith("#"):
            words.setdefault(label_key(word), word)
    if len(words) < 2:
        raise OodlensError(f"{path} has {len(words)} word(s). Give at least two, one on each line.")
    return tuple(words.values())
