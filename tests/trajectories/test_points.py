"""A point is repaired only where it has one reading."""

import pytest

from adjudication.trajectories.points import GivenPoint, PictureOfUnit

LARGE, SMALL = PictureOfUnit("u1", "large"), PictureOfUnit("u2", "small")
SIZES = {"large": (400, 200), "small": (40, 40)}


def read(given, shown=(LARGE, SMALL), **more):
    point, repairs = GivenPoint(given, shown, **more).read(SIZES.get)
    return point and (point.sha256, point.x, point.y), " ".join(repairs)


@pytest.mark.parametrize(
    ("image", "x", "y", "expected", "repair"),
    [
        (1, 0.25, 0.5, ("large", 0.25, 0.5), ""),
        (2, 0, 1, ("small", 0, 1), ""),
        ("Image 2", "0,25", ".5", ("small", 0.25, 0.5), ""),
        (1, "25%", "50 %", ("large", 0.25, 0.5), "percentages"),
        (1, "０．２５", "５e-1", ("large", 0.25, 0.5), ""),
        (1, "-0.25", "0.5", None, "no point"),
        (1, "40px", "50px", ("large", 0.1, 0.25), "pixels"),
        (1, 300, 50, ("large", 0.75, 0.25), "pixels"),
        (2, 75, 50, ("small", 0.75, 0.5), "percentages"),
        (1, 40, 50, None, "pixels or percentages"),
        (1, 300, 0.5, None, "not both shares"),
        (1, "25%", 0.5, None, "different units"),
        (1, 500, 100, None, "outside"),
        (1, -0.1, 0.5, None, "no point"),
        (1, float("nan"), 0.5, None, "not both numbers"),
        (1, True, 0.5, None, "not both numbers"),
        (1, 0.5, None, None, "not both numbers"),
        (3, 0.5, 0.5, None, "that was shown"),
        (0, 0.5, 0.5, None, "that was shown"),
        ("Figure 1", 0.5, 0.5, None, "that was shown"),
        (None, 0.5, 0.5, None, "names no image"),
    ],
)
def test_a_point_is_read_repaired_or_dropped(image, x, y, expected, repair):
    point, repairs = read({"image": image, "x": x, "y": y})
    assert point == expected
    assert repair in repairs
    assert bool(repairs) == bool(repair)


def test_the_only_image_needs_no_number():
    assert read({"x": 0.5, "y": 0.5}, [SMALL])[0] == ("small", 0.5, 0.5)


def test_pixels_mean_nothing_on_a_picture_that_was_resized():
    assert read({"image": 1, "x": 300, "y": 50}, is_resized=True)[0] is None


@pytest.mark.parametrize("given", [None, "", {}, [], {"image": None, "x": None, "y": None}])
def test_giving_none_is_no_fault(given):
    assert read(given) == (None, "")
