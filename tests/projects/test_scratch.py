import os
import subprocess
import sys

import pytest
from django.conf import settings

from projects.scratch import clear_orphans, scratch_folder
from workup.chores import tidy
from workup.home import create_home

UNPACKING = """
import sys
from pathlib import Path
from projects.scratch import scratch_folder
with scratch_folder(Path(sys.argv[1])) as folder:
    (folder / "a.dcm").touch()
    print(folder / "a.dcm", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("clear", [tidy, create_home])
def test_a_folder_stays_while_its_process_lives_and_goes_once_it_is_killed(db, clear):
    command = [sys.executable, "-c", UNPACKING, settings.WORKUP_SCRATCH]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        file = settings.WORKUP_SCRATCH / process.stdout.readline().strip()
        os.utime(file.parents[1], (0, 0))
        clear()
        assert file.is_file()
        process.kill()
    clear()
    assert not file.parents[1].exists()


def test_a_process_spares_its_own_folders_and_one_that_is_just_being_made(tmp_path):
    (young := tmp_path / "workup-scratch-new").mkdir()
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path) as second:
        clear_orphans(tmp_path)
        assert (first.is_dir(), second.is_dir()) == (True, True)
    assert list(tmp_path.iterdir()) == [young]
    os.utime(young, (0, 0))
    clear_orphans(tmp_path)
    assert not young.exists()


def test_an_earlier_versions_folder_goes_after_a_day():
    (folder := settings.WORKUP_SCRATCH / "job-3").mkdir()
    create_home()
    assert folder.exists()
    os.utime(folder, (0, 0))
    create_home()
    assert not folder.exists()
