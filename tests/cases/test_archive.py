import io
import stat
import struct
import zipfile

import pytest

from cases.formats import archive
from cases.formats.archive import is_zip, unpack_zip
from scoring.errors import InputError


def zipped(*entries, content=b"content", method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as target:
        for entry in entries:
            target.writestr(entry, content)
    return data.getvalue()


def with_last_listing_field(data, offset, layout, value):
    patched = bytearray(data)
    struct.pack_into(layout, patched, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(patched)


def unpack(tmp_path, data):
    (tmp_path / "upload").write_bytes(data)
    target = tmp_path / "out"
    unpack_zip(tmp_path / "upload", target, name="cases.zip")
    return {p.relative_to(target).as_posix(): p.read_bytes() for p in target.rglob("*") if p.is_file()}


def assert_refused(tmp_path, data, cause):
    with pytest.raises(InputError, match=f"^cases.zip.*{cause}"):
        unpack(tmp_path, data)
    assert [path.name for path in tmp_path.iterdir()] == ["upload"]


def test_files_are_unpacked_with_either_slash_and_without_finder_clutter(tmp_path):
    data = zipped("./cases.json", "images/", "images\\a.png", "__MACOSX/._a.png", "images/.DS_Store", "a..b")
    assert unpack(tmp_path, data) == dict.fromkeys(["cases.json", "images/a.png", "a..b"], b"content")


def test_a_utf8_name_that_is_not_marked_as_such_keeps_its_accents(tmp_path):
    assert list(unpack(tmp_path, zipped("cafXX.png").replace(b"XX", "é".encode()))) == ["café.png"]


@pytest.mark.parametrize("path", ["../x", "a/../../x", "..\\x", "{tmp}/x", "C:/x", "c:x", "a/C:\\x", "../"])
def test_a_path_that_leads_outside_is_refused(tmp_path, path):
    assert_refused(tmp_path, zipped("fine", path.format(tmp=tmp_path)), "leads outside")


@pytest.mark.parametrize("path", ["x" * 256, "a/" * 64 + "x"], ids=["long", "deep"])
def test_a_path_that_cannot_be_stored_is_refused(tmp_path, path):
    assert_refused(tmp_path, zipped(path), "too long")


@pytest.mark.parametrize(
    "paths", [("a/b", "a\\b"), ("a.png", "A.PNG"), ("a", "a/b"), ("a/b", "a"), ("é", "e\u0301")]
)
def test_clashing_names_are_refused(tmp_path, paths):
    assert_refused(tmp_path, zipped(*paths), "clashes")


def test_a_symbolic_link_is_refused(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert_refused(tmp_path, zipped("fine", link), "“link” is a symbolic link")


def test_an_encrypted_entry_is_refused(tmp_path):
    assert_refused(tmp_path, with_last_listing_field(zipped("a", "b"), 8, "<H", 1), "“b” is encrypted")


def test_an_unusual_compression_is_refused(tmp_path):
    assert_refused(tmp_path, zipped("a", method=zipfile.ZIP_BZIP2), "Deflate")


def test_a_zip_without_files_is_refused(tmp_path):
    assert_refused(tmp_path, zipped("folder/"), "holds no files")


@pytest.mark.parametrize(
    ("limit", "value", "cause"), [("MAX_FILES", 2, "2 files"), ("MAX_UNPACKED_BYTES", 14, "GB")]
)
def test_a_limit_may_be_reached_but_not_passed(tmp_path, monkeypatch, limit, value, cause):
    monkeypatch.setattr(archive, limit, value)
    assert_refused(tmp_path, zipped("a", "b", "c"), cause)
    assert len(unpack(tmp_path, zipped("a", "b"))) == 2


def test_an_entry_larger_than_it_claims_is_refused_and_earlier_files_are_removed(tmp_path):
    data = with_last_listing_field(zipped("folder/a", "b", content=bytes(1_000_000)), 24, "<I", 10)
    assert_refused(tmp_path, data, "damaged")


def test_a_zip_cut_off_anywhere_is_refused(tmp_path):
    data = zipped("a", "b")
    for length in range(0, len(data), 7):
        assert_refused(tmp_path, data[:length], "cut off")


def test_damage_to_any_byte_gives_the_right_content_or_a_refusal_that_leaves_nothing(tmp_path):
    data = zipped("a", "folder/b")
    for position in range(len(data)):
        folder = tmp_path / str(position)
        folder.mkdir()
        damaged = data[:position] + bytes([data[position] ^ 0xFF]) + data[position + 1 :]
        try:
            files = unpack(folder, damaged)
        except InputError:
            assert not (folder / "out").exists()
        else:
            assert files == {"a": b"content", "folder/b": b"content"}, position


def test_what_the_target_already_holds_survives_a_failure(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/kept").write_bytes(b"mine")
    for data in (zipped("new", "kept"), with_last_listing_field(zipped("folder/a", "b"), 16, "<I", 0)):
        with pytest.raises(InputError):
            unpack(tmp_path, data)
        assert [(path.name, path.read_bytes()) for path in (tmp_path / "out").iterdir()] == [
            ("kept", b"mine")
        ]


@pytest.mark.parametrize(
    ("data", "expected"),
    [(zipped("a"), True), (zipped("a")[:10], True), (zipped(), True), (b"PK,a", False), (b"", False)],
    ids=["whole", "cut off", "empty zip", "text", "empty file"],
)
def test_a_zip_is_known_by_its_first_bytes(tmp_path, data, expected):
    (tmp_path / "upload").write_bytes(data)
    assert is_zip(tmp_path / "upload") is expected


def test_a_folder_or_a_missing_file_is_not_a_zip(tmp_path):
    assert not is_zip(tmp_path)
    assert not is_zip(tmp_path / "gone.zip")
