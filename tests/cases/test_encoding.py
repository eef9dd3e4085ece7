import gzip
import random

import pytest

from cases.formats.encoding import decode_text
from scoring.errors import InputError


def decode(data):
    return decode_text(data, name="notes.csv")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["[]", "id,note\n1,Sjögren 脑膜瘤 🧠\n", "id,note\n1,менингиома слева\n"])
def test_unicode_is_read_with_or_without_a_mark(text, encoding, mark):
    assert decode((mark + text).encode(encoding)) == text


@pytest.mark.parametrize("text", ["Größe ±2 µm – “groß”", "café", "«\xa0opéré\xa0»", "lesão, avaliação"])
def test_windows_1252_is_read(text):
    assert decode(text.encode("cp1252")) == text


def test_a_windows_line_added_to_a_utf8_file_spoils_neither():
    assert decode("Ménière\n".encode() + "Sjögren\n".encode("cp1252")) == "Ménière\nSjögren\n"


def test_padding_and_a_stray_nul_are_dropped():
    assert decode(b"case_id,no\x00te\n1,left\n\x1a" + bytes(500)) == "case_id,note\n1,left\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("id\nменингиома\n".encode("cp1251"), "line 2: the text encoding"),
        ("id\n左侧脑膜瘤\n".encode("gbk"), "line 2: the text encoding"),
        ("id\nMénière\n".encode("mac-roman"), "line 2: the text encoding"),
        ("a –".encode()[:-1], "cut off"),
        ("id,note".encode("utf-16")[:-1], "cut off"),
        (b"1,left\n" * 1000 + bytes(512) + b"2,right\n", "line 1001: part of the file is blanked out"),
        (gzip.compress(b"id\n"), "gzip"),
        (random.Random(0).randbytes(2000), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_faithfully_is_refused(data, cause):
    with pytest.raises(InputError, match=f"^notes.csv.*{cause}"):
        decode(data)
