"""Data folders that are made once for a test run and then copied, since making one takes seconds."""

import os
import shutil
from pathlib import Path

from filelock import FileLock

from tests.site import workup

# Set by conftest.py, for every process of the run.
ORIGINALS = "WORKUP_TEST_HOMES"
_SEED_DEMO = "from workup.demo.seeding import seed_demo; seed_demo(lambda *progress: None)"


def empty_home(folder):
    """A migrated data folder inside this one."""
    return _copy("empty", ("shell", "--no-imports", "-c", "pass"), folder)


def demo_home(folder):
    return _copy("demo", ("shell", "--no-imports", "-c", _SEED_DEMO), folder)


def _copy(name, command, folder):
    original = Path(os.environ[ORIGINALS]) / name
    with FileLock(original.with_suffix(".lock")):
        if not original.exists():
            made = workup(original.with_suffix(".new"), *command)
            assert made.returncode == 0, made.stderr
            original.with_suffix(".new").rename(original)
    return shutil.copytree(original, folder / "home")
