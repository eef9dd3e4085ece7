"""Pictures with a known patch where a label would be. They are too small for the search to read."""

import io

import numpy as np
from PIL import Image

from cases.models import BurnedInText
from cases.text_search.searching import store_results
from projects.storage import open_blob
from tests import factories

LABEL = (2, 2, 12, 5)
_ROWS, _COLUMNS = np.s_[2:7], np.s_[2:14]


def labelled(seed=0):
    """No pixel is black."""
    return Image.fromarray(np.random.default_rng(seed).integers(1, 256, (32, 32), np.uint8))


def encoded(picture, format="PNG"):
    picture.save(file := io.BytesIO(), format)
    return file.getvalue()


def values_of(picture):
    """Of a file's bytes, or of a stored hash."""
    with open_blob(picture) if isinstance(picture, str) else io.BytesIO(picture) as file:
        return np.asarray(Image.open(file).convert("L"))


def is_clean(picture, seed=0):
    expected = np.array(labelled(seed))
    expected[_ROWS, _COLUMNS] = 0
    return np.array_equal(values_of(picture), expected)


def entry(key, **changes):
    return factories.case_entry(key, workup={"licence": "CC0"}, **changes)


def labelled_team(folder, seeds):
    """Each case's first picture is the one of its seed."""
    team = factories.Team.create(folder, cases=())
    for key, seed in seeds.items():
        (team.folder / "images" / key).mkdir(parents=True)
        labelled(seed).save(team.folder / "images" / key / "tumour-1.png")
    team.import_cases([entry(key) for key in seeds])
    return team


def first_picture(team, key="c1"):
    return team.case(key).revision.record.evidence[0].images[0]


def read_in(project, sha256, *lines):
    """As the search would store them. Each line is a kind, a text and a box."""
    rows = [
        BurnedInText(kind=kind, text=text, box=list(box), mark=text.lower() * (kind in ("credit", "other")))
        for kind, text, box in lines
    ]
    project.text_searches.filter(sha256=sha256, lines=None).delete()
    store_results(project, {sha256: rows})
