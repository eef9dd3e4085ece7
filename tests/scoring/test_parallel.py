"""Work that is spread over processes gives what one process would."""

import subprocess
import sys

import pytest

# In a process of its own, since a test's may have threads, beside which nothing is forked.
_START = """
import os, signal, threading
from multiprocessing import active_children
from scoring.parallel import in_parallel
os.sched_getaffinity = lambda pid: {0, 1}
parent = os.getpid()
def elsewhere(item):
    return item, os.getpid() != parent
"""
_SCRIPTS = {
    "in order": """
assert list(in_parallel(elsewhere, range(5))) == [(item, True) for item in range(5)]
""",
    "an error comes at its place": """
found = []
try:
    found.extend(in_parallel(lambda item: 6 // item, [1, 2, 3, 0, 6]))
except ZeroDivisionError:
    found.append("raised")
assert found == [6, 3, 2, "raised"]
""",
    "a killed process's items are taken over": """
def work(item):
    if item == 1 and os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    return elsewhere(item)
assert list(in_parallel(work, range(4))) == [(0, True), (1, False), (2, True), (3, False)]
""",
    "they end when the caller stops": """
results = in_parallel(lambda item: bytes(1_000_000), range(9))
next(results)
results.close()
assert not active_children()
""",
    "never beside a thread": """
threading.Thread(target=threading.Event().wait, daemon=True).start()
assert list(in_parallel(elsewhere, range(2))) == [(0, False), (1, False)]
""",
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
@pytest.mark.parametrize("name", _SCRIPTS)
def test_in_parallel(name, pytestconfig):
    arguments = [sys.executable, "-c", _START + _SCRIPTS[name]]
    done = subprocess.run(arguments, cwd=pytestconfig.rootpath, capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
