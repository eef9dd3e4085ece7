import gzip
import itertools

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.imaging_files import AXIAL, CORONAL, SAGITTAL, read

VOXELS = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
THICK_AXIAL = np.diag([1.0, 2, 5, 1])


def nifti(values=VOXELS, affine=THICK_AXIAL, kind=nibabel.Nifti1Image, **fields):
    """The fields are set last, since nibabel overwrites some as it saves."""
    data = kind(values, affine).to_bytes()
    size = kind.header_class.sizeof_hdr
    header = kind.header_class(data[:size])
    for name, value in fields.items():
        header[name] = value
    return header.binaryblock + data[size:]


@pytest.mark.parametrize(("thick", "plane"), [(0, SAGITTAL), (1, CORONAL), (2, AXIAL)])
def test_every_order_of_axes_is_cut_along_the_thickest_and_keeps_left_on_the_left(thick, plane):
    for order, signs in itertools.product(
        itertools.permutations(range(3)), [(1, 1, 1), (-1, 1, -1), (1, -1, 1)]
    ):
        affine = np.eye(4)
        affine[:3, :3] = np.diag(np.roll([5, 1, 1.2], thick) * signs)[:, order]
        affine[:3, 3] = 7, 8, 9
        stack = read(nifti(affine=affine)).stack
        assert [*stack.manifest.across, *stack.manifest.down] == plane
        for index, value in np.ndenumerate(VOXELS):
            right, front, head, _ = affine @ (*index, 1)
            assert stack.where(value) == pytest.approx((-right, -front, head), abs=1e-5)


def test_versions_byte_orders_and_gzip_give_the_same_stack():
    big_endian = nibabel.Nifti1Image(VOXELS, THICK_AXIAL, nibabel.Nifti1Header(endianness=">"), dtype="i2")
    files = [nifti(), gzip.compress(nifti()), nifti(kind=nibabel.Nifti2Image), big_endian.to_bytes()]
    stacks = [read(file).stack for file in files]
    assert len({(stack.manifest, stack.found.pixels) for stack in stacks}) == 1


def test_the_sform_leads_and_the_qform_stands_in():
    volume = nibabel.Nifti1Image(VOXELS, THICK_AXIAL)
    volume.set_qform(np.diag([-1, 2, 5, 1]), code=1)
    volume.set_sform(THICK_AXIAL, code=1)
    assert read(volume.to_bytes()).stack.where(12) == (-1, 0, 0)
    volume.set_sform(None, code=0)
    assert read(volume.to_bytes()).stack.where(12) == (1, 0, 0)


@pytest.mark.parametrize("fields", [{"sform_code": 0}, {"srow_x": [0, 0, 0, 0]}, {"srow_y": [np.nan] * 4}])
def test_without_a_valid_orientation_there_are_no_letters(fields):
    stack = read(nifti(qform_code=0, **fields)).stack
    assert (stack.manifest.across, stack.manifest.calibrated, stack.found.proposal.view) == (None, False, "")
    assert (stack.manifest.pixel_size, stack.stored[0].tolist()) == ((1, 2), [[8, 20], [4, 16], [0, 12]])


@pytest.mark.parametrize(("code", "millimetres"), [(1, 1000), (2 + 8, 1), (3, 0.001)])
def test_units_become_millimetres(code, millimetres):
    assert read(nifti(xyzt_units=code)).stack.manifest.pixel_size == (millimetres, 2 * millimetres)


@pytest.mark.parametrize(("slope", "highest"), [(2, 36), (0, 23), (np.nan, 23)])
def test_the_scale_applies_if_there_is_one(slope, highest):
    assert read(nifti(scl_slope=slope, scl_inter=-10)).stack.true.max() == highest


def test_each_volume_of_a_series_is_a_stack():
    stacks = read(nifti(np.stack([VOXELS, VOXELS + 100, VOXELS], -1))).stacks
    assert [(len(stack.stored), stack.stored.max()) for stack in stacks] == [(4, 23), (4, 123), (4, 23)]


def test_colour_missing_values_and_single_slices_are_read():
    colour = np.full((2, 3, 4), np.array((1, 2, 3), [(channel, "u1") for channel in "RGB"]))
    assert_array_equal(read(nifti(colour)).stack.stored, np.broadcast_to([1, 2, 3], (4, 3, 2, 3)))
    gappy = read(nifti(np.array([[np.nan, 1.5], [2.5, 3.5]]))).stack
    assert gappy.stored.tolist() == [[[3.5, 1.5], [2.5, 0]]]


def test_no_text_is_kept():
    stack = read(nifti(descrip=b"Jane FLAIR", aux_file=b"Jane", intent_name=b"Jane", db_name=b"Jane")).stack
    assert (stack.headers, stack.found.proposal.acquisition) == ([b""] * 4, "")
    assert "Jane" not in repr(stack.found)


def test_volumes_scroll_together_only_if_cut_in_the_same_planes_or_in_one_atlas():
    def reference(shift=0, width=1, **fields):
        affine = np.diag([width, 2.0, 5, 1])
        affine[2, 3] = shift
        return read(nifti(affine=affine, **fields)).stack.manifest.frame_of_reference

    assert reference() == reference(width=0.5) != reference(shift=2)
    assert reference(sform_code=4) == reference(shift=2, sform_code=4) != ""


def test_broken_files_are_skipped():
    packed = gzip.compress(nifti())
    wrong_sum = packed[:-8] + bytes(4) + packed[-4:]
    huge = nifti(dim=[3, 30000, 30000, 2, 1, 1, 1, 1])
    reasons = read(nifti()[:-2], packed[:-12], wrong_sum, nifti(magic=b"ni1"), huge).reasons
    for number, words in enumerate(["cut off", "cut off", "damaged", "pair", "80,000,000 pixels"], 1):
        assert words in reasons[number]
