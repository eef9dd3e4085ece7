import gzip
import random
import re

import pytest

from cases.formats.encodings import decode_text, decoding
from scoring.errors import InputError

FILLER = "1,Headache for a week,Glioma\n"


def decode(data):
    return decode_text(data, name="notes.csv")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(
    "text", ['{"cases": []}', "id,note\n1,Sjögren 脑膜瘤 🧠\n", "id,note\n1,менингиома слева\n"]
)
def test_unicode_is_read_with_or_without_a_mark(text, encoding, mark):
    assert decode((mark + text).encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("start", ["", "ID3,", "PAR1,", '<meta charset="windows-1251">', "+/v8-"])
def test_unicode_is_read_whatever_comes_before_its_one_foreign_letter(start, encoding):
    text = start + FILLER * 10_000 + "2,Dry eyes,Sjögren\n"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("before", [1, 10_000])
@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("cp1250", "Headache,Oponiak złośliwy"),
        ("cp1250", "Dizziness,Guz kąta mostowo-móżdżkowego"),
        ("cp1254", "Baş ağrısı ve bulantı,Düşük dereceli gliom"),
        ("cp1251", "Headache,Менингиома"),
        ("gbk", "头痛一周,胶质母细胞瘤"),
        ("gbk", "头痛,左侧脑膜瘤"),
        ("big5", "頭痛一週,多發性硬化症"),
        ("cp932", "Headache,髄膜腫"),
        ("cp949", "일주일간의 두통,교모세포종"),
        *(
            ("cp1252", cells)
            for cells in (
                *("Größe ±2 µm – “groß”", "café", "«\xa0opéré\xa0»", "lesão, avaliação", "38.5 °C"),
                *("10 µg/L", "Crohn’s disease", "Höfuðverkur í viku og ógleði"),
            )
        ),
    ],
)
def test_a_foreign_row_in_an_english_sheet_is_read(encoding, cells, before):
    text = f"id,history,diagnosis\n{FILLER * before}2,{cells}"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "line_end", "cells"),
    [
        ("cp1252", "\r\n", "“Worst headache” for 2–3 days,Alzheimer’s disease"),
        ("cp1252", "\r\n", "Fièvre et céphalées,Sclérose en plaques"),
        ("mac-roman", "\r", "Fièvre et céphalées,Sclérose en plaques"),
        ("cp1250", "\r\n", "Duszność wysiłkowa od miesiąca,Zatorowość płucna"),
        ("cp1254", "\r\n", "Üç gündür ateş ve öksürük,Akciğer kanseri metastazı"),
        ("cp1251", "\r\n", "Кашель и лихорадка три дня,Абсцесс мозга"),
        ("cp1253", "\r\n", "Πυρετός και βήχας,Πνευμονία"),
    ],
)
def test_a_sheet_as_excel_saves_it_is_read(encoding, line_end, cells):
    text = line_end.join(["id,history,diagnosis", f"1,{cells}", f"2,{cells}", ""])
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("iso8859-2", "Ból głowy od miesiąca,Oponiak złośliwy"),
        ("cp1254", "Cough,Akciğer kanseri metastazı"),
        ("cp1251", "Fever,Абсцесс мозга"),
        ("mac-roman", "Vertigo,Ménière’s disease"),
        ("cp1252", "5 cm³"),
        ("cp1252", "naïve"),
    ],
)
def test_a_row_that_fits_several_encodings_is_shown_as_read_and_a_choice_settles_it(encoding, cells):
    text = f"id,history,diagnosis\n{FILLER}2,{cells}"
    with decoding() as decodings:
        read = decode(text.encode(encoding))
    (warning,) = decodings.added_to({"warnings": []}, [read])["warnings"]
    word = next(word for word in re.split("[ ,\n]", read) if not word.isascii())
    assert re.match(rf"notes.csv: read as {decodings.encoding} .*“{word}”.*--encoding NAME", warning)
    with decoding(encoding):
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("modern", ["Ménière", "Crohn’s", "39 °C", "złośliwy", "менингиома", "脑膜瘤"])
def test_a_file_that_is_partly_utf8_is_refused_with_the_line(modern):
    first, second = f"1,{modern}\r\n".encode(), "2,Sjögren’s\r\n".encode("cp1252")
    for data, line in ((first + second, 2), (second + first, 1)):
        with pytest.raises(InputError, match=rf"line {line}: .* different encodings"):
            decode(data)


def test_a_line_that_is_utf8_by_chance_refuses_no_file():
    text = "1,头痛一周,胶质母细胞瘤\n2,女,Glioma\n3,毛梅,Glioma\n4,头痛,左侧脑膜瘤\n"
    assert text.encode("gbk").splitlines()[1].decode() == "2,Ů,Glioma"
    assert decode(text.encode("gbk")) == text


def test_a_choice_overrides_the_guess_but_not_a_mark():
    with decoding("KOI8_R") as decodings:
        assert decode("глиома".encode("koi8-r")) == "глиома"
        assert decodings.encoding == "koi8-r"
        assert decode("глиома".encode("utf-8-sig")) == decode("глиома".encode("utf-16")) == "глиома"
    assert decode("глиома".encode()) == "глиома"


@pytest.mark.parametrize("name", ["ANSI", "zlib", "unicode_escape", "undefined", "a\0"])
def test_what_is_no_encoding_is_refused(name):
    with pytest.raises(InputError, match="is not an encoding"), decoding(name):
        pass


def test_the_sample_has_only_imported_words_and_for_a_blind_reader_only_letters():
    with decoding("cp1250") as decodings:
        decode("patient,diagnosis\nWałęsa,Oponiak złośliwy\n".encode("cp1250"))
    assert decodings.sample(["Oponiak złośliwy"]) == ["złośliwy"]
    assert decodings.sample(["Oponiak złośliwy"], is_blind=True) == ["ł", "ś"]


def test_padding_and_a_stray_nul_are_dropped():
    assert decode(b"case_id,no\x00te\n1,left\n\x1a" + bytes(500)) == "case_id,note\n1,left\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("id\n".encode("utf-8-sig") + "Sjögren\n".encode("cp1252"), "line 2: .* encoding utf-8"),
        ("café\na –".encode()[:-1], "cut off"),
        ("id,note".encode("utf-16")[:-1], "cut off"),
        (b"1,left\n" * 1000 + bytes(512) + b"2,right\n", "binary"),
        ("1,café\n".encode() * 1000 + bytes(512) + b"2,tea\n", "line 1001: part of the file is blanked out"),
        (bytes(128) + b"DICM\x02\0\0\0UL" + b"text" * 500, "is a DICOM image"),
        (gzip.compress(b"id\n", mtime=0), "gzip"),
        (random.Random(0).randbytes(2000), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_faithfully_is_refused(data, cause):
    with pytest.raises(InputError, match=f"^notes.csv.*{cause}"):
        decode(data)


def test_the_real_english_sheet_as_excel_saves_it_on_windows_is_read(shared):
    saved = next(shared.rglob("Eurorad.csv")).read_text("utf-8-sig").encode("cp1252", "ignore")
    assert decode_text(saved, name="Eurorad.csv") == saved.decode("cp1252")
