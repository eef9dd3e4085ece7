"""The real settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

from workup.home import create_home

os.environ["WORKUP_HOME"] = tempfile.mkdtemp(prefix="workup-tests-")
atexit.register(shutil.rmtree, os.environ["WORKUP_HOME"], ignore_errors=True)
create_home()
# No test may reach the developer's own model endpoints or mail server.
for _variable in [name for name in os.environ if name.startswith(("OPENAI_", "WORKUP_ENDPOINT_", "EMAIL_"))]:
    del os.environ[_variable]

from workup.settings import *  # noqa: E402, F403
from workup.settings import DATABASES, WORKUP_HOME  # noqa: E402

# A file, as in production, so that threads and the worker share it.
DATABASES["default"]["TEST"] = {"NAME": str(WORKUP_HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
