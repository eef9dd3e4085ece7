"""An examination full of identifiers, and a search for them in everything that was stored."""

import gzip
import io
import zipfile
import zlib
from contextlib import suppress

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage

UID_ROOT = "1.2.826.0.1.3680043.9.77123"
MARKERS = (
    "PlantedName",
    "PlantedNested",
    "PlantedPrivate",
    "PlantedPreamble",
    "PlantedFile",
    "PlantedExif",
    UID_ROOT,
)


def slice_values(number, series=1):
    y, x = np.indices((40, 48))
    return (x * 9 + y * 5 + number * 50 + series).astype(np.uint16)


def write_series(folder, slices=5, series=1, **tags):
    """Axial T2, with names in the opposite order to the positions."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(slices):
        data = Dataset()
        data.preamble = b"PlantedPreamble".ljust(128, b"\0")
        data.file_meta = FileMetaDataset()
        data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        data.file_meta.SourceApplicationEntityTitle = "PlantedName"
        data.SOPClassUID, data.Modality = MRImageStorage, "MR"
        data.StudyInstanceUID, data.FrameOfReferenceUID = f"{UID_ROOT}.1", f"{UID_ROOT}.2"
        data.SeriesInstanceUID, data.SeriesNumber = f"{UID_ROOT}.3.{series}", series
        data.SOPInstanceUID = f"{UID_ROOT}.4.{series}.{number}"
        data.PatientName, data.SeriesDescription = "PlantedName^Given", "t2_tse_tra PlantedName"
        data.BodyPartExamined = "BRAIN"
        nested = Dataset()
        nested.ReferringPhysicianName = "PlantedNested"
        data.AnatomicRegionSequence = [Dataset()]
        data.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [nested]
        data.private_block(0x0011, "Ours", create=True).add_new(1, "LO", "PlantedPrivate")
        data.ImageOrientationPatient, data.ImagePositionPatient = [1, 0, 0, 0, 1, 0], [-24, -20, 4 * number]
        data.PixelSpacing, data.WindowCenter, data.WindowWidth = [1, 1], 400, 800
        data.set_pixel_data(slice_values(number, series), "MONOCHROME2", 16, generate_instance_uid=False)
        data.update(tags)
        data.save_as(folder / f"PlantedFile-{series}-{slices - number}", enforce_file_format=True)
    return folder


def write_examination(folder):
    """One series, one photograph with EXIF, and one file that is no image."""
    write_series(folder)
    exif = Image.Exif()
    exif[0x013B] = "PlantedExif"
    Image.new("RGB", (30, 20), "teal").save(folder / "PlantedFile.jpg", exif=exif)
    (folder / "PlantedFile.txt").write_text("A letter about PlantedName.")
    return folder


def zip_of(folder):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.iterdir()):
            archive.write(path, f"PlantedFile/{path.name}")
    return buffer.getvalue()


def planted_in(*places):
    """Each (file, marker) found in these files or folders: in a name, in bytes, or once unpacked."""
    found = []
    for path in (path for place in places for path in (place, *place.rglob("*"))):
        with suppress(FileNotFoundError, IsADirectoryError):
            forms = [path.name.encode(), data := path.read_bytes()]
            for unpack in (gzip.decompress, zlib.decompress, lambda packed: zlib.decompress(packed, -15)):
                with suppress(OSError, EOFError, zlib.error):
                    forms.append(unpack(data))
            found += [
                (path.name, marker) for marker in MARKERS if any(marker.encode() in form for form in forms)
            ]
    return found
