import json

import pytest

from cases.formats import json_file
from cases.formats.json_file import load_json
from scoring.errors import InputError

DOCUMENT = [{"history": "Ménière’s – 3 days", "order": [1, -2.5e-07, None, True, False]}]


@pytest.fixture
def load(tmp_path):
    def load_bytes(data):
        path = tmp_path / "cases.json"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return load_json(path)

    return load_bytes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_any_usual_encoding_is_read(load, encoding):
    assert load(json.dumps(DOCUMENT, ensure_ascii=False).encode(encoding)) == DOCUMENT


def test_numbers_that_are_not_finite_become_none(load):
    assert load('{"a": [NaN, Infinity, -Infinity, 1e999, "NaN"]}') == {"a": [None, None, None, None, "NaN"]}


def test_nuls_and_lone_surrogates_leave_keys_and_values_while_real_pairs_stay(load):
    assert load(r'{"k\u0000ey": ["a\u0000b", "\ud83e", "\ud83e\udde0", "\\u0000"]}') == {
        "key": ["ab", "\ufffd", "🧠", r"\u0000"]
    }


def test_json_lines_become_a_list(load):
    assert load('{"a": 1}\r\n\r\n\ufeff{"a": "x\u2028y"}\n') == [{"a": 1}, {"a": "x\u2028y"}]


def test_a_document_in_a_code_fence_is_read(load):
    assert load('```json\n{"a": 1}\n```\n') == {"a": 1}


def test_a_document_cut_off_anywhere_is_said_to_be_cut_off(load):
    text = json.dumps([*DOCUMENT, '🧠"\\', float("-inf"), float("nan")], indent=1)
    for length in range(1, len(text)):
        with pytest.raises(InputError, match="looks cut off"):
            load(text[:length] + "\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        ('{"a": 1}\n{"a": ', "line 2, column 6: the file looks cut off"),
        ('{\n "a": 1\n "b": 2}', "line 3, column 2: this is not valid JSON"),
        ('{"a": 1}\n{"a": oops}\n{"a": 3}', "line 2, column 7: this is not valid JSON"),
        ("[1]\n[2]", "line 2, column 1: .*more follows"),
        ('{"a": 1}\n7', "line 2, column 1: .*more follows"),
        ("[1,\n]", "comma"),
        ("// note\n[]", "comments are not allowed"),
        ("{'a': 1}", "double quotation marks"),
        ("case_id,reader", "line 1, column 1: this is not valid JSON"),
        ("[" * 101 + "]" * 101, "nested more than 100 levels"),
        ("[" * 100_000 + "]" * 100_000, "nested more than 100 levels"),
        ("9" * 5000, "thousands of digits"),
    ],
    ids=lambda text: text[:30],
)
def test_a_refusal_names_the_file_the_place_and_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"^cases.json.*{message}"):
        load(text)


def test_a_file_over_the_limit_is_refused(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as sparse:
        sparse.truncate(json_file.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than 1 GB"):
        load_json(path)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.json", "was not found"), ("folder", "is a folder"), ("file/a.json", "cannot be read")],
)
def test_a_file_that_cannot_be_opened_is_named_without_its_folder(tmp_path, path, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause) as caught:
        load_json(tmp_path / path)
    assert str(tmp_path) not in str(caught.value)
