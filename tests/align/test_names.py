import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from oodlens.align.names import EDITED, Name, read_names, write_names
from oodlens.align.siglip import Siglip, suggest
from oodlens.align.vocabulary import read_words
from oodlens.errors import OodlensError

RUN = "0123456e7890"  # Which a spreadsheet would take for a number.
STRIPES = Name("stripes", "demo masks, IoU", 0.25)
SIGLIP = "google/siglip-base-patch16-224"


@pytest.fixture
def file(tmp_path):
    write_names(tmp_path / "names.csv", RUN, 4, {0: STRIPES}, {1: Name("sky", "x", 0.01)})
    return tmp_path / "names.csv"


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new, 1))


def test_a_weak_match_stays_unnamed_until_a_person_copies_it(file):
    assert read_names(file, RUN, 4) == {0: STRIPES}
    edit(file, "1,,sky", "1,sky,sky")
    assert read_names(file, RUN, 4)[1] == Name("sky", "x", 0.01)


def test_edited_and_added_names_have_no_score(file):
    edit(file, "0,stripes", "0,bands")
    file.write_text(file.read_text() + "Concept 3,mane\n")
    assert read_names(file, RUN, 4) == {0: Name("bands", EDITED), 3: Name("mane", EDITED)}


def test_a_file_from_a_german_spreadsheet(file):
    file.write_text(f"Name;Concept;Source;Score;Run\nMähne;2,0;coco;0,25;run-{RUN}\n", "utf-8-sig")
    assert read_names(file, RUN, 4) == {2: Name("Mähne", "coco", 0.25)}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (RUN, "abcdef", "line 2: these names are for run abcdef, not for run"),
        ("0,stripes", "4,stripes", "line 2: the run has no concept '4'"),
        ("1,,sky", "0,sky,sky", "line 3: concept 0 is already named 'stripes'"),
        ("0.2500", "high", "line 2: the score 'high' is not a number"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(file, old, new, cause):
    edit(file, old, new)
    with pytest.raises(OodlensError, match=f"names.csv, {cause}"):
        read_names(file, RUN, 4)


@given(st.text("=+-@'\",;<é a1", min_size=1).map(lambda s: " ".join(s.split())).filter(bool))
def test_any_text_comes_back(tmp_path_factory, text):
    path, names = tmp_path_factory.mktemp("names") / "n.csv", {1: Name(text, "coco", -0.5)}
    write_names(path, RUN, 2, names)
    assert read_names(path, RUN, 2) == names


def test_vocabularies(tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes(
        '\ufeff# coats\r\n stripes \r\n\r\nStripes\r\n"black, shiny fur";\r\n'.encode()
    )
    assert read_words(path) == ("stripes", "black, shiny fur")
    assert len(read_words(None)) > 200
    for content, cause in {b"one\n": "has 1 word", "a\nb".encode("utf-16"): "is not UTF-8"}.items():
        path.write_bytes(content)
        with pytest.raises(OodlensError, match=f"words.txt {cause}"):
            read_words(path)


class Colours:
    """Embeds a picture as its mean colour. "thing" is closer to every picture than any colour."""

    def pictures(self, pictures):
        return torch.tensor([each.resize((1, 1)).getpixel((0, 0)) for each in pictures]) / 255

    def words(self, words):
        return torch.cat([torch.eye(3), torch.full((1, 3), 2.0)])


def test_a_word_that_fits_every_concept_names_none():
    patches = [[Image.new("RGB", (8, 8), name)] * 5 for name in ("red", "lime", "blue")]
    patches[0][0], patches[1][0] = patches[1][0], patches[0][0]  # Strays do not count.
    found = suggest(Colours(), [*patches, []], ["red", "green", "blue", "thing"], 1)
    assert [[match.label for match in own] for own in found] == [["red"], ["green"], ["blue"], []]
    assert found[0][0].score == pytest.approx(2 / 3)


def test_siglip_tells_colours_apart_and_keeps_its_words(tmp_path):
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(weights := try_to_load_from_cache(SIGLIP, "model.safetensors"), str):
        pytest.skip("SigLIP is not downloaded")
    pytest.importorskip("transformers")
    model = Siglip(weights.removesuffix("model.safetensors"), torch.device("cpu"), tmp_path)
    patches = [[Image.new("RGB", (96, 96), name)] for name in ("red", "blue")]
    assert [own[0].label for own in suggest(model, patches, ["blue", "red"])] == ["red", "blue"]
    model.model = None
    assert model.words(["blue", "red"]).shape == (2, 768)
