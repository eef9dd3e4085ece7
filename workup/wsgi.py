"""The WSGI application."""

import logging
import os
from importlib import import_module

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application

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

    preload_when_used()
    return application
