"""The WSGI application."""

import os

from django.core.wsgi import get_wsgi_application

from workup.home import create_home

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workup.settings")
create_home()
application = get_wsgi_application()
