"""Makes small DICOM files, and reads files as intake does."""

import io
import tempfile
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmwrite, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from cases.imaging.frame_values import unpack
from cases.imaging.reading import read_images
from cases.imaging.slices import FoundPicture, FoundStack
from cases.imaging.sources import Source, expanded, sources_in

AXIAL = [1, 0, 0, 0, 1, 0]
CORONAL = [1, 0, 0, 0, 0, -1]
SAGITTAL = [0, 1, 0, 0, 0, -1]
RAMP = np.arange(12, dtype=np.uint16).reshape(3, 4) * 100
_instances = count(1)


def item(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def image(values=RAMP, *, z=0, syntax=uid.ExplicitVRLittleEndian, compressed=None, **tags):
    """An axial MR slice, unless the tags say otherwise. A tag that is None is left out."""
    is_colour = tags.get("SamplesPerPixel") == 3
    rows, columns = values.shape[-3:-1] if is_colour else values.shape[-2:]
    defaults = {
        "SOPClassUID": uid.MRImageStorage,
        "SOPInstanceUID": f"1.2.3.9.{next(_instances)}",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.1",
        "FrameOfReferenceUID": "1.2.3.2",
        "Modality": "MR",
        "ImageOrientationPatient": AXIAL,
        "ImagePositionPatient": [0, 0, z],
        "PixelSpacing": [1, 1],
        "Rows": rows,
        "Columns": columns,
        "NumberOfFrames": len(values) if values.ndim == 3 + is_colour else None,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "RGB" if is_colour else "MONOCHROME2",
        "PlanarConfiguration": 0 if is_colour else None,
        "BitsAllocated": values.itemsize * 8,
        "BitsStored": values.itemsize * 8,
        "PixelRepresentation": int(values.dtype.kind == "i"),
        "PixelData": encapsulate(compressed) if compressed else values.tobytes(),
    }
    dataset = item(**defaults | tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def flat(value, **tags):
    """A slice that is known by its one value."""
    return image(np.full((3, 4), value, np.uint16), **tags)


def encoded(dataset):
    buffer = io.BytesIO()
    dcmwrite(buffer, dataset, enforce_file_format=True)
    return buffer.getvalue()


def source(content, name="file"):
    data = content if isinstance(content, bytes) else encoded(content)
    return Source(name, len(data), partial(io.BytesIO, data))


@dataclass
class ReadStack:
    found: FoundStack
    stored: np.ndarray
    headers: list[bytes]

    @property
    def manifest(self):
        return self.found.manifest

    @property
    def true(self):
        frames = zip(self.stored.astype(float), self.manifest.frames, strict=True)
        return np.array([values * frame.slope + frame.intercept for values, frame in frames])

    def where(self, value):
        """The place in the patient of the one pixel with this value."""
        [(frame, row, column)] = np.argwhere(self.stored == value)
        return self.manifest.in_patient(frame, column + 0.5, row + 0.5)


@dataclass
class Outcome:
    stacks: list[ReadStack]
    pictures: list
    reasons: dict[int, str]

    @property
    def stack(self):
        assert (len(self.stacks), self.reasons) == (1, {})
        return self.stacks[0]

    @property
    def layout(self):
        """Each stack as the first value of each of its frames."""
        return [stack.stored[:, 0, 0].tolist() for stack in self.stacks]


def read(*files, progress=lambda *step: None):
    """Takes data sets, bytes, sources or one path, and checks that every file is accounted for."""
    if isinstance(files[0], Path):
        sources = sources_in(files[0])
    else:
        sources = [file if isinstance(file, Source) else source(file) for file in files]
    with (
        tempfile.TemporaryDirectory() as scratch,
        expanded(sources) as sources,
        read_images(sources, uid_key=b"key", scratch=Path(scratch), progress=progress) as intake,
    ):
        assert not list(Path(scratch).iterdir())
        stacks = [_loaded(found) for found in intake.found if isinstance(found, FoundStack)]
        pictures = {found.file: found.load() for found in intake.found if isinstance(found, FoundPicture)}
        used = {file for stack in stacks for file in stack.found.files} | pictures.keys()
        assert sorted([*used, *(each.file for each in intake.skipped)]) == list(range(1, len(sources) + 1))
        return Outcome(stacks, list(pictures.values()), {each.file: each.reason for each in intake.skipped})


def _loaded(found):
    frames = range(len(found.manifest.frames))
    stored = np.array([unpack(found.packed(frame), found.manifest) for frame in frames])
    return ReadStack(found, stored, [found.header(frame) for frame in frames])
