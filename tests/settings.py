"""The real settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from tests.startup import sitecustomize
from workup.home import create_home

_paths = (str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _paths))
os.environ["WORKUP_HOME"] = tempfile.mkdtemp(prefix="workup-tests-")
atexit.register(shutil.rmtree, os.environ["WORKUP_HOME"], ignore_errors=True)
create_home()
# No test may reach the developer's own servers.
_OUTSIDE = ("OPENAI_", "EMAIL_", "AWS_", "DATABASE_URL", "CELERY_", "WORKUP_")
for _variable in [name for name in os.environ if name.startswith(_OUTSIDE)]:
    if not _variable.startswith(("WORKUP_HOME", "WORKUP_TEST_")):
        del os.environ[_variable]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
if _server := os.environ.get("WORKUP_TEST_POSTGRESQL"):
    os.environ["DATABASE_URL"] = f"{_server}/workup"

from workup.settings import *  # noqa: E402, F403
from workup.settings import DATABASES, WORKUP_HOME  # noqa: E402

if not os.environ.pop("DATABASE_URL", None):
    # A file, as in production, so that threads and the worker share it.
    DATABASES["default"]["TEST"] = {"NAME": str(WORKUP_HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Or each test's client would first list every static file.
WHITENOISE_AUTOREFRESH = True
