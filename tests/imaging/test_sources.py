import io
import logging
import os
import random
import warnings
import zipfile

import numpy as np
import pytest
from pydicom import uid

from cases.imaging import sources as limits
from cases.imaging.sources import expanded, sources_in
from scoring.errors import InputError
from tests.imaging_files import encoded, flat, image, read, source


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_a_folder_is_listed_in_natural_order_and_nothing_outside_it_is_read(tmp_path):
    folder = tmp_path / "export"
    (folder / "s2").mkdir(parents=True)
    for z, name in enumerate(["s2/IM10", "s2/IM9", "s10.txt", "../outside"]):
        (folder / name).write_bytes(encoded(flat(z, z=z)))
    (folder / "x").symlink_to(tmp_path / "outside")
    (folder / "y").symlink_to(tmp_path)
    os.mkfifo(folder / "z")
    assert [each.name for each in sources_in(folder)] == ["s2/IM9", "s2/IM10", "s10.txt", "x", "y", "z"]
    outcome = read(folder)
    assert (outcome.layout, list(outcome.reasons)) == ([[0, 1, 2]], [4, 5, 6])
    assert "link" in outcome.reasons[4]


def test_zips_are_opened_in_place_and_what_is_no_image_is_explained():
    entries = {
        "a/": b"",
        "a/._1": encoded(flat(7)),
        "a/1": encoded(flat(1, z=1)),
        "a/empty": b"",
        "a/inner": zipped({"2": encoded(flat(8))}),
        "a/notes.dcm": b"Not an image at all, whatever its name says.",
        "__MACOSX/a/1": encoded(flat(9)),
    }
    files = [source(zipped(entries), "one"), source(flat(0)), source(zipped({"[Content_Types].xml": b""}))]
    with expanded(files) as sources:
        assert [each.name for each in sources[:3]] == ["one/__MACOSX/a/1", "one/a/._1", "one/a/1"]
    outcome = read(*files)
    assert outcome.layout == [[0, 1]]
    expected = {1: "macOS", 2: "macOS", 4: "empty", 5: "inside another", 6: "not DICOM", 8: "document"}
    assert outcome.reasons.keys() == expected.keys()
    assert all(words in outcome.reasons[number] for number, words in expected.items())


def test_one_series_can_come_in_many_zips():
    assert read(*(zipped({"1": encoded(flat(z, z=z))}) for z in range(40))).layout == [list(range(40))]


def test_a_damaged_entry_costs_only_itself():
    data = zipped({"1": encoded(flat(0x4141)), "2": encoded(flat(2))}, zipfile.ZIP_STORED)
    outcome = read(data.replace(b"AAAA", b"AAAB"))
    assert (outcome.layout, list(outcome.reasons)) == ([[2]], [1])


def encrypted():
    data = bytearray(zipped({"Jane": b"x"}))
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (zipped({"Jane": b"x"})[:-30], "cut off"),
        (encrypted(), "password"),
        (zipped({"Jane": b"x"}, zipfile.ZIP_BZIP2), "Deflate"),
    ],
    ids=["cut off", "encrypted", "bzip2"],
)
def test_an_unusable_zip_is_refused_by_the_name_that_its_caller_gives(data, words):
    files = [source(flat(1)), source(data, "Jane.zip")]
    with pytest.raises(InputError, match=f"^Jane.zip .*{words}"):
        read(*files)
    with (
        pytest.raises(InputError, match=f"^File 2 .*{words}") as refusal,
        expanded(files, lambda _: "File 2"),
    ):
        pass
    assert "Jane" not in str(refusal.value)


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MAX_FILES", 2, "more than 2 files"),
        ("MAX_UPLOAD_BYTES", 100, "larger than"),
        ("MAX_UNPACKED_BYTES", 2999, "unpacks to"),
        ("MAX_LISTING_BYTES", 100, "too many files"),
    ],
)
def test_the_listing_is_enough_to_refuse_an_upload(monkeypatch, limit, value, words):
    monkeypatch.setattr(limits, limit, value)
    with (
        pytest.raises(InputError, match=words),
        expanded([source(zipped(dict.fromkeys("abc", bytes(1000))))]),
    ):
        pass


def test_decoded_pixels_count_towards_the_unpacked_size(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50_000)
    files = [
        image(np.zeros((100, 100), "u2"), z=z, syntax=uid.DeflatedExplicitVRLittleEndian) for z in range(3)
    ]
    assert len(read(*files[:2]).stack.stored) == 2
    with pytest.raises(InputError, match="unpacks to"):
        read(*files)


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ({"Rows": 9000, "Columns": 9000}, "80,000,000 pixels"),
        ({"NumberOfFrames": 10**6}, "200,000 frames"),
        ({"Rows": 8000, "Columns": 8000, "NumberOfFrames": 200}, "20 GB"),
    ],
)
def test_one_oversize_file_is_skipped_on_its_header_alone(tags, words):
    outcome = read(image(**tags), flat(1))
    assert outcome.layout == [[1]]
    assert words in outcome.reasons[1]


def test_progress_counts_files_and_can_stop_the_reading():
    steps = []
    read(flat(1), b"", progress=lambda step, done, total: steps.append((done, total)))
    assert steps == [(0, 2), (1, 2), (2, 2)]

    def stop_within_the_file(*step):
        steps.append(step)
        if len(steps) == 5:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        read(image(np.zeros((60, 2, 2), "u1")), progress=stop_within_the_file)


def test_corrupt_files_never_stop_an_upload_or_get_quoted(caplog, capfd):
    caplog.set_level(logging.DEBUG)
    tags = {"PatientName": "Jane", "WindowCenter": 5, "WindowWidth": 9, "RescaleSlope": 2, "EchoTime": 3}
    whole, chance, files = encoded(image(**tags)).replace(b"1.2.3.1", b"JaneDoe"), random.Random(1), []
    for _ in range(300):
        data = bytearray(whole)
        for _ in range(3):
            data[chance.randrange(132, len(data))] = chance.randrange(256)
        files.append(bytes(data))
    caplog.clear()
    with warnings.catch_warnings(record=True, action="always") as raised:
        outcome = read(*files)
    assert outcome.stacks
    assert "Jane" not in repr(outcome.reasons)
    assert (raised, caplog.records, capfd.readouterr().err) == ([], [], "")
