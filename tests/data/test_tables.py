import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oodlens.data.tables import read_table, write_table
from oodlens.errors import OodlensError


def read(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "t.csv", {"path": ["file name"]}, {"label": ["class"]})


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('path,label\n"a, b.jpg",zébu', 2),
        ("\ufeffPATH;Label\r\na, b.jpg;zébu\r\n;\r\n", 2),
        (" File_Name \tclass\r a, b.jpg \tzébu\r", 2),
        ('My photos, 2024\n\nnote,label,path\n\nx,zébu,"a, b.jpg"\n', 5),
        ("sep=;\npath;label;;\na, b.jpg;zébu;;\npath;label;;\n", 3),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, line):
    (row,) = read(tmp_path, text)
    assert (row, row.line) == ({"path": "a, b.jpg", "label": "zébu"}, line)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row with 'path'"),
        ("a.jpg,cat\n", "no header row"),
        ("path\nzébu".encode("cp1252"), "not UTF-8"),
        ("path\na".encode("utf-16-le"), "not UTF-8"),
        ("path,label,Label\na,b,c", "2 columns for 'label'"),
        ("path,label\na,b.jpg,cat", "line 2: more cells"),
        ('path,note\na,x\nb,"open\nc,y\n', "line 3: a double quote"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, message):
    with pytest.raises(OodlensError, match=message):
        read(tmp_path, content)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    rows = [{"a": "=1+1", "b": np.float64(-0.5)}, {"a": None, "b": -3}]
    write_table(tmp_path / "t.csv", ["a", "b"], rows)
    assert (tmp_path / "t.csv").read_text() == "a,b\n'=1+1,-0.5\n,-3\n"


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.text("='+-@,;\t\n\" aé1").map(str.strip))
def test_text_survives_a_round_trip(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_table(path, ["n", "text"], [{"n": 1, "text": text}])
    assert read_table(path, {"n": [], "text": []}) == [{"n": "1", "text": text}]
