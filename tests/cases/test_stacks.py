from dataclasses import replace

import numpy as np
from django.conf import settings
from django.test import Client
from django.urls import reverse

from cases.imaging.frame_values import unpack
from cases.stacks import frame_header, store_stack
from tests.stacks import found_stack, ramp


def test_a_header_that_frames_share_is_stored_once(team):
    headers = [b"a" * 9000, b"b" * 9000, b"a" * 9000, b"", b"b" * 9000]

    reference = store_stack(team.project, replace(found_stack(ramp() + 1), header=headers.__getitem__))

    assert [frame_header(team.project.stacks.get(), frame) for frame in range(5)] == headers
    stored = settings.WORKUP_HOME.glob(f"files/stacks/*/{reference.sha256}/header-*")
    assert sum(path.stat().st_size for path in stored) < 18_100


def test_a_frame_is_served_as_its_stored_values_and_none_past_the_last(team):
    found, client = found_stack(ramp()), Client()
    sha256 = store_stack(team.project, found).sha256
    client.force_login(team.curator.user)

    last, past = (client.get(reverse("frame", args=["bench", sha256, frame])) for frame in (4, 5))

    assert last["Content-Encoding"] == "gzip"
    assert np.array_equal(unpack(last.content, found.manifest), ramp()[4])
    assert past.status_code == 404
