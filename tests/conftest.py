import hashlib
import io
import json
import os
import pickle
from pathlib import Path

import pytest
from django.core.management import call_command
from filelock import FileLock
from hypothesis import HealthCheck, settings

from adjudication.episodes import withheld
from adjudication.review.blinding import pictures as picture_access
from adjudication.review.views import pictures, room
from cases.text_search import reader_process, searching
from cases.text_search.withholding import WithheldReason
from projects.storage import UPLOADS
from tests import factories, homes, on_postgresql
from workup.home import FILES, QUARANTINE

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure(config):
    # The workers inherit it from the first process, whose data folder is removed last.
    os.environ.setdefault(homes.ORIGINALS, str(Path(os.environ["WORKUP_HOME"], "originals")))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not os.environ.get(on_postgresql.EVERY_CASE):
        items[:] = [item for item in items if not item.get_closest_marker("lengthy")]
    if os.environ.get(on_postgresql.SERVER):
        items[:] = filter(_uses_database, items)
        if not os.environ.get(on_postgresql.EVERY_CASE):
            items[:] = [item for item in items if item.nodeid.startswith(on_postgresql.CORE)]
    # The longest goes first, or one worker would end the run alone.
    items.sort(key=lambda item: item.path.name != "test_whole_job.py")


def _uses_database(item):
    return {"db", "transactional_db"}.intersection(item.fixturenames) or item.get_closest_marker("django_db")


@pytest.fixture(scope="session", autouse=True)
def _each_picture_is_read_once():
    """Many tests import the same pictures, each into an empty database."""
    read_text, folder = reader_process.read_text, Path(os.environ[homes.ORIGINALS], "text")
    folder.mkdir(parents=True, exist_ok=True)

    def remembering(request, frames=None):
        if frames:
            return read_text(request, frames)
        kept = folder / hashlib.sha256(request).hexdigest()
        with FileLock(kept.with_suffix(".lock")):
            if not kept.exists():
                kept.write_bytes(pickle.dumps(read_text(request)))
        return pickle.loads(kept.read_bytes())

    remembering.__wrapped__ = read_text
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader_process, "read_text", remembering)
        yield


@pytest.fixture(autouse=True)
def _no_uploads_left_over():
    """A test whose job never ran leaves its upload, and others assert that none is there."""
    home = Path(os.environ["WORKUP_HOME"])
    for path in (*(home / QUARANTINE).glob("*"), *(home / FILES / UPLOADS).glob("*")):
        path.unlink()


@pytest.fixture(autouse=True)
def _searched_for_readers(request, monkeypatch):
    """In place of a worker: when a physician is to be shown images, what is pending is found to be clean.

    Tests of the search, and of waiting for it, are marked `real_search`.
    """

    def after_searching(guard):
        def guarded(project, *arguments):
            answer = guard(project, *arguments)
            if not (WithheldReason.PENDING in answer.values() if isinstance(answer, dict) else answer):
                return answer
            searching.store_results(project, {each: [] for each in searching.pending_hashes(project)})
            return guard(project, *arguments)

        return guarded

    if not request.node.get_closest_marker("real_search"):
        for module in (picture_access, room, withheld):
            monkeypatch.setattr(module, "is_searching", after_searching(module.is_searching))
        monkeypatch.setattr(pictures, "why_withheld", after_searching(pictures.why_withheld))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("The sample data in ../shared is absent.")
    return SHARED


@pytest.fixture
def command(db):
    """Runs a `workup` command with --json in this process, and returns its document."""

    def run(*arguments):
        out = io.StringIO()
        call_command(*map(str, arguments), "--json", stdout=out)
        return json.loads(out.getvalue())

    return run


@pytest.fixture
def team(db, tmp_path):
    """A project with one case, "c1", and the usual cast. See `factories.Team`."""
    return factories.Team.create(tmp_path)


@pytest.fixture
def release(command, tmp_path):
    def write(*flags, version="1.0", out="out"):
        command("release", "bench", version, "--out", tmp_path / out, *flags)
        return tmp_path / out

    return write
