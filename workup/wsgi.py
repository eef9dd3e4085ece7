"""The WSGI application."""

import logging
import os
import sys
from importlib import import_module

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.db import connection

# It notes the time, which must come before any code that it vouches for is loaded.
import projects.code_version  # noqa: F401
from workup.home import create_home

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workup.settings")
create_home()
# A library's warning may quote a file, and the log leaves such texts out.
logging.captureWarnings(True)
application = get_wsgi_application()
# Now, and not in each of the first requests at once.
import_module(settings.ROOT_URLCONF)


def served() -> WSGIHandler:
    """For a process that goes on to serve people."""
    # Imported late, since it needs the models.
    from workup.preloading import preload_when_used

    if connection.vendor != "sqlite":
        # A thread that holds a lock gives up the interpreter at each statement. Beside one that renders a
        # page, it would get it back only after Python's usual 5 ms.
        sys.setswitchinterval(0.0005)
    preload_when_used()
    return application
