import gzip
import io
import random
import struct
import uuid
import warnings
from pathlib import Path

import pydicom
import pytest
from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as table
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.datadict import DicomDictionary
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from cases.imaging.deidentification import clean_header, read_header, reason_to_confirm, remap_uid

KEY = b"a key"
BUNDLED = Path(pydicom.__file__).parent / "data"
SYNTAXES = [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian]
PLANTED = dict.fromkeys(("AE", "CS", "LO", "LT", "PN", "SH", "ST", "UC", "UR", "UT"), "SECRET") | {
    "AS": "087Y",
    "DA": "19370412",
    "DT": "19370412131415",
    "TM": "131415",
    "UI": "1.2.3.19370412",
    "DS": "19370412",
    "IS": "19370412",
    "US": 1937,
    "OB": b"SECRET",
    "OW": b"SECRET",
    "UN": b"SECRET",
}


def data_set(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def from_disk(dataset, syntax=uid.ExplicitVRLittleEndian):
    dataset.file_meta = FileMetaDataset(
        data_set(TransferSyntaxUID=syntax, SourceApplicationEntityTitle="SECRET")
    )
    dataset.preamble = b"SECRET".ljust(128)
    buffer = io.BytesIO()
    pydicom.dcmwrite(buffer, dataset)
    return pydicom.dcmread(io.BytesIO(buffer.getvalue()))


def with_raw(*elements):
    return Dataset(
        {Tag(tag): RawDataElement(Tag(tag), vr, len(v), v, 0, False, True) for tag, vr, v in elements}
    )


def cleaned(dataset):
    header = clean_header(dataset, KEY)
    return read_header(header), gzip.decompress(header)


def planted(tags):
    dataset = Dataset()
    for tag in tags:
        # Attributes newer than pydicom's dictionary arrive as unknown bytes.
        vr = DicomDictionary.get(tag, ("UN",))[0]
        dataset.add_new(tag, vr, [data_set(BodyPartExamined="SECRET")] if vr == "SQ" else PLANTED[vr])
    return dataset


def nested(dataset):
    return data_set(SharedFunctionalGroupsSequence=[data_set(MREchoSequence=[dataset])])


def listed(tags):
    return [tag[0] << 16 | tag[1] for tag in tags if len(tag) == 2 and tag[0] >= 8]


def assert_no_trace(raw):
    assert [secret for secret in (b"SECRET", b"19370412", b"131415", b"087Y") if secret in raw] == []


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("deep", [False, True])
def test_every_attribute_of_the_profile_gets_its_action(syntax, deep):
    groups = {name: listed(getattr(table, f"{name}_TAGS")) for name in "D Z X U Z_D X_Z X_D X_Z_D".split()}  # noqa: SIM905
    source = planted(tag for tags in groups.values() for tag in tags)
    result, raw = cleaned(from_disk(nested(source) if deep else source, syntax))
    result = result.SharedFunctionalGroupsSequence[0].MREchoSequence[0] if deep else result

    assert len(source) > 600
    assert_no_trace(raw)
    for allowed, tags in groups.items():
        for tag in tags:
            if tag not in DicomDictionary:
                assert tag not in result
            elif allowed == "U":
                assert result[tag].value == remap_uid(PLANTED["UI"], KEY)
            else:
                done = "X" if tag not in result else "Z" if result[tag].is_empty else "D"
                assert done in allowed, Tag(tag)


def test_no_name_date_text_or_bytes_survives_in_any_attribute_of_the_dictionary():
    kinds = PLANTED.keys() - {"CS", "DS", "IS", "US"}
    tags = [tag for tag, entry in DicomDictionary.items() if entry[0] in kinds and tag >> 16 >= 8]
    assert len(tags) > 900
    assert_no_trace(cleaned(planted(tags))[1])
    assert_no_trace(cleaned(from_disk(nested(planted(tag for tag in tags if tag >> 16 < 0x7FE0))))[1])


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_hiding_places_are_emptied_and_the_technique_is_kept(syntax):
    def hiding_places():
        dataset = data_set(
            PatientName="Secret^Jo",
            BodyPartExamined="SECRET JO",
            Manufacturer="SIEMENS SECRET",
            IconImageSequence=[data_set(Rows=1937)],
            AnatomicRegionSequence=[data_set(CodeValue="SECRET", CodeMeaning="SECRET")],
            SourceImageSequence=[
                data_set(
                    ReferencedSOPClassUID=uid.MRImageStorage, ReferencedSOPInstanceUID="1.2.840.10008.131415"
                )
            ],
            EchoTime="2.97",
            ImageType=["ORIGINAL", "PRIMARY"],
            AcquisitionMatrix=[0, 256, 192, 0],
            DiffusionBValue=1000.5,
            FrameIncrementPointer=0x00181063,
            ConvolutionKernel="H70h",
        )
        block = dataset.private_block(0x0029, "SECRET", create=True)
        block.add_new(1, "LO", "SECRET")
        block.add_new(2, "SQ", [data_set(BodyPartExamined="SECRET")])
        for tag in (0x60003000, 0x601E3000, 0x50023000, 0x0018FFF0):
            dataset.add_new(tag, "OW", b"SECRET")
        dataset.add_new(0x60021500, "LO", "SECRET")
        return dataset

    source = hiding_places()
    source.update(nested(hiding_places()))
    result, raw = cleaned(from_disk(source, syntax))

    assert_no_trace(raw)
    assert raw == cleaned(source)[1]
    for level in (result, result.SharedFunctionalGroupsSequence[0].MREchoSequence[0]):
        assert "IconImageSequence" not in level
        assert (level.EchoTime, level.DiffusionBValue, level.ConvolutionKernel) == (2.97, 1000.5, "H70h")
        assert (level.ImageType, level.AcquisitionMatrix) == (["ORIGINAL", "PRIMARY"], [0, 256, 192, 0])
        assert level.FrameIncrementPointer == 0x00181063
        reference = level.SourceImageSequence[0]
        assert reference.ReferencedSOPClassUID == uid.MRImageStorage
        assert reference.ReferencedSOPInstanceUID == remap_uid("1.2.840.10008.131415", KEY)
    assert result.PatientIdentityRemoved == "YES"
    assert [code.CodeValue for code in result.DeidentificationMethodCodeSequence] == ["113100"]


@pytest.mark.parametrize(
    ("character_set", "name", "codec"),
    [
        ("ISO_IR 192", "山田", "utf-8"),
        ("GB18030", "王小东", "gb18030"),
        ("ISO_IR 144", "Иванов", "iso8859_5"),
    ],
)
def test_names_in_other_scripts_go(character_set, name, codec):
    source = nested(data_set(EvaluatorName=name, ReceiveCoilName=name, Manufacturer=name))
    source.update({"SpecificCharacterSet": character_set, "PatientName": name, "ImageComments": name})
    assert name.encode(codec) not in cleaned(from_disk(source))[1]


def test_a_sequence_that_arrives_as_unknown_bytes_is_still_walked():
    inner = struct.pack("<HHI", 0x10, 0x10, 6) + b"SECRET" + struct.pack("<HHI", 0x18, 0x81, 2) + b"12"
    result, raw = cleaned(
        with_raw((0x00189114, "UN", struct.pack("<HHI", 0xFFFE, 0xE000, len(inner)) + inner))
    )
    assert_no_trace(raw)
    assert result.MREchoSequence[0].EchoTime == 12


def test_malformed_values_are_emptied_without_a_word(caplog):
    inner = b"\x08\x00\x05\x00CS\x06\x00SECRET"
    source = with_raw(
        (0x00080008, "CS", b"Secret^Jo "),
        (0x00080016, "UI", b"SECRET"),
        (0x00080018, "UI", b"SECRET\xff\xfe"),
        (0x00081140, "SQ", struct.pack("<HHI", 0xFFFE, 0xE000, len(inner)) + inner),
        (0x00082112, "SQ", b"SECRET"),
        (0x00100020, "LO", b"SECRET" * 20),
        (0x00180050, "DS", b"SECRET"),
        (0x00180081, "LO", b"19370412"),
        (0x00200013, "IS", b"SECRET"),
        (0x00280010, "US", b"SECRET"),
        (0x00280103, "US", b"SECRET!"),
    )
    with warnings.catch_warnings(record=True) as caught, caplog.at_level("DEBUG"):
        warnings.simplefilter("always")
        result, raw = cleaned(source)
        assert reason_to_confirm(source) == ""
    assert_no_trace(raw)
    assert (result.SliceThickness, result.Rows, result.EchoTime) == (None, None, None)
    assert (caught, caplog.text) == ([], "")


def test_random_bytes_in_any_attribute_give_a_readable_header():
    chance, tags = random.Random(4), sorted(DicomDictionary)
    for _ in range(40):
        elements = [
            (
                tag,
                chance.choice([None, "UN", DicomDictionary[tag][0]]),
                chance.randbytes(chance.randrange(20)),
            )
            for tag in chance.sample(tags, 100)
        ]
        assert "YES" in [element.value for element in cleaned(with_raw(*elements))[0].iterall()]


def test_endless_nesting_is_cut_short():
    source = data_set(PatientName="SECRET")
    for _ in range(600):
        source = data_set(MREchoSequence=[source])
    assert cleaned(source)[1].count(b"SQ") < 30


def test_uids_are_remapped_by_the_key_alone():
    remapped = remap_uid("1.2.3", KEY)
    assert remapped == remap_uid("1.2.3\0", KEY)
    assert len({remapped, remap_uid("1.2.4", KEY), remap_uid("1.2.3", b"another")}) == 3
    assert uid.UID(remapped).is_valid
    assert uuid.UUID(int=int(remapped.removeprefix("2.25."))).version == 8
    assert remap_uid("", KEY) == ""


@pytest.mark.filterwarnings("ignore")
def test_pydicoms_own_files_lose_their_names_dates_and_uids():
    paths = sorted([*BUNDLED.glob("test_files/*.dcm"), *BUNDLED.glob("charset_files/*.dcm")])
    assert len(paths) > 80
    for path in paths:
        source = pydicom.dcmread(path, force=True)
        result, raw = cleaned(source)
        for element in result.iterall():
            assert not element.tag.is_private, path.name
            if element.VR in ("PN", "DA", "DT", "TM", "OB", "OW"):
                assert element.is_empty or element.value in (
                    "REMOVED",
                    "19000101",
                    "19000101000000",
                    "000000",
                    bytes(2),
                )
            elif element.VR == "UI" and element.VM == 1:
                assert element.value.startswith(("2.25.", "1.2.840.10008.")), path.name
        assert result.get("Rows") == source.get("Rows"), path.name
        assert cleaned(source)[1] == raw, path.name


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"Modality": "MR", "ImageType": ["DERIVED", "SECONDARY"], "BurnedInAnnotation": "NO"}, ""),
        ({"SOPClassUID": uid.RTDoseStorage}, ""),
        ({"SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage}, "it is a photograph or a video"),
        ({"BurnedInAnnotation": "YES"}, "it declares burned-in text"),
        (
            {"SOPClassUID": uid.SecondaryCaptureImageStorage, "BurnedInAnnotation": "NO"},
            "it is a secondary capture",
        ),
        ({"SOPClassUID": uid.MultiFrameTrueColorSecondaryCaptureImageStorage}, "it is a secondary capture"),
        ({"Modality": "OT"}, "it is a secondary capture"),
        ({"Modality": "US"}, "it is an ultrasound image"),
        ({"SOPClassUID": uid.UltrasoundMultiFrameImageStorage}, "it is an ultrasound image"),
        ({"SOPClassUID": uid.EnhancedUSVolumeStorage}, "it is an ultrasound image"),
        ({"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}, "it is a screen save or a report"),
        ({"ImageType": ["DERIVED", "SECONDARY", "OTHER", "CT_SOM5 PROT"]}, "it is a screen save or a report"),
        ({"ImageType": ["DERIVED", "SECONDARY", "DOSE_INFO"]}, "it is a screen save or a report"),
        ({"Modality": "CT", "SeriesDescription": "Dose Report"}, "it is a screen save or a report"),
        ({"Modality": "CT", "SeriesDescription": "Chest low dose protocol"}, ""),
        ({"ConversionType": "DF"}, "it was scanned or captured from a screen"),
        ({"Modality": "ES"}, "it is a photograph or a video"),
        ({"SOPClassUID": uid.VLPhotographicImageStorage}, "it is a photograph or a video"),
    ],
)
def test_images_that_often_show_text_need_confirming(attributes, reason):
    assert reason_to_confirm(data_set(**attributes)) == reason
