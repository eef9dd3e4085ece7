"""Small files of cases as teams keep them."""

import json
import shutil
import zlib

from PIL import Image


def write_files(folder, files):
    """Text as it is, None for a picture of its own, and anything else as JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (8, 8), tuple(zlib.crc32(name.encode()).to_bytes(4)[:3])).save(path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def zip_bytes(folder):
    shutil.make_archive(folder, "zip", folder.parent, folder.name)
    return folder.with_suffix(".zip").read_bytes()


def teaching_file(folder):
    """Two cases with nested fields, and a second file with an entry for each of their four pictures."""
    cases = [
        {
            "ref": f"T{number}",
            "Patient": {"Name": "Zyxwald Quirk", "MRN": "44712345"},
            "Ward note": "Seen by Zyxwald",
            "Story": {
                "Heading title": diagnosis,
                "Presenting complaint": f"A 6{number} year old man with headache.",
                "Physical exam": "Drowsy",
                "Imaging findings": "A mass in the left temporal lobe.",
                "Working diagnosis": "Migraine",
                "Proven diagnosis": diagnosis,
                "Confirmed with": "A biopsy of the mass",
                "DDx list": ["Abscess, pyogenic", diagnosis],
                "Teaching points": "Think of it.",
            },
        }
        for number, diagnosis in ((1, "Glioblastoma"), (2, "Lymphoma"))
    ]
    shots = [
        ("T1", "CT - noncontrast"),
        ("T1", "CT - noncontrast"),
        ("T1", "MR - FLAIR"),
        ("T2", "MR - FLAIR"),
    ]
    pictures = [
        {"id": number, "parent": case, "shot": f"img{number}", "About": {"Kind": kind, "Plane": "Axial"}}
        | {"Legend": f"Caption {number}."}
        for number, (case, kind) in enumerate(shots, 1)
    ]
    files = {f"pics/img{number}.png": None for number in range(1, 5)}
    return write_files(folder, files | {"topics.json": cases, "shots.json": pictures})
