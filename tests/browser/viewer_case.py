"""A case whose stacks have known values, and the script that puts it into a site's database."""

import io
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from cases.evidence import Evidence, Window
from cases.imaging.manifest import Frame

# Values are even within blocks, so that a block's middle keeps its value however the image is scaled.
BLOCK = 4
ROWS, COLUMNS = 32, 48


def blocks(frames, low, high, dtype, channels=()):
    shape = (frames, ROWS // BLOCK, COLUMNS // BLOCK, *channels)
    coarse = np.random.default_rng(frames).uniform(low, high, shape).astype(dtype)
    return coarse.repeat(BLOCK, axis=1).repeat(BLOCK, axis=2)


def placed(positions):
    return tuple(Frame(position=position) for position in positions)


_CT_FRAMES = tuple(Frame(slope=1 + z / 4, intercept=-20 * z, position=(-12, -20, 5 * z)) for z in range(9))
STACKS = {
    "ct": (
        blocks(9, -150, 250, np.int16),
        {
            "frames": _CT_FRAMES,
            "pixel_size": (0.5, 1.25),
            "unit": "HU",
            "window": Window(level=50, width=350),
        },
    ),
    # Thinner slices, in the opposite order, that stop 10 mm short of the CT's top.
    "thin": (
        blocks(16, 0, 65535, np.uint16),
        {
            "frames": placed((-24, -16, 30 - 2 * z) for z in range(16)),
            "inverted": True,
            "window": Window(level=40000, width=30001),
        },
    ),
    "oblique": (
        blocks(5, 0, 0.003, np.float32),
        {
            "frames": placed((4 * z, -24, 36) for z in range(5)),
            "across": (0.5, 0.75**0.5, 0),
            "down": (0, 0, -1),
            "window": Window(level=0.0015, width=0.002),
            "curve": (0, 10, 90, 255),
        },
    ),
    "elsewhere": (
        blocks(7, 0, 255, np.uint8),
        {"frame_of_reference": "2.25.2", "window": Window(level=100, width=120), "curve": "sigmoid"},
    ),
    "colour": (
        blocks(3, 0, 255, np.uint8, channels=(3,)),
        {"calibrated": False, "across": None, "down": None, "window": Window(level=120, width=200)},
    ),
    "unconfirmed": (blocks(2, 0, 255, np.uint8), {}),
}
PHOTO = blocks(1, 0, 255, np.uint8, channels=(3,))[0]


def seed(folder):
    """Runs in `workup shell`, and prints where to go and the cookies that sign in."""
    from django.test import Client
    from django.urls import reverse

    from cases.formats.pictures import picture_of_png
    from cases.pictures import store_picture
    from cases.revisions import revise
    from cases.text_search.searching import pending_hashes, store_results
    from tests.factories import Team
    from tests.stacks import stack_unit

    team = Team.create(Path(folder))
    units = {
        name: stack_unit(team.project, volume, number, **manifest).model_copy(update={"acquisition": name})
        for number, (name, (volume, manifest)) in enumerate(STACKS.items(), 1)
    }
    units["unconfirmed"] = units["unconfirmed"].model_copy(update={"unconfirmed": "Text", "pictures": ()})
    Image.fromarray(PHOTO).save(png := io.BytesIO(), "PNG")
    photo = store_picture(team.project, picture_of_png(png.getvalue()))
    units["photo"] = Evidence(id="u7", key="Figure 7", modality="CT", acquisition="photo", pictures=(photo,))
    case = team.case()
    record = case.revision.record.model_copy(update={"evidence": tuple(units.values())})
    revise(case, record, based_on=1, by=team.curator, reason="Stacks")
    team.import_run()
    store_results(team.project, {sha256: [] for sha256 in pending_hashes(team.project)})

    def session(member):
        client = Client()
        client.force_login(member.user)
        return {name: cookie.value for name, cookie in client.cookies.items()}

    found = {
        "lead": session(team.lead),
        "reader": session(team.first),
        "home": reverse("project", args=[team.project.slug]),
        "case": reverse("case", args=[team.project.slug, case.pk]),
        "trajectory": reverse("trajectory", args=[team.project.slug, case.pk, 1]),
        "images": {name: unit.stack.sha256 if unit.stack else photo.sha256 for name, unit in units.items()},
    }
    json.dump(found, sys.stdout)
