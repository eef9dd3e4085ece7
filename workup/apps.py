import django_stubs_ext
from django.apps import AppConfig

# Lets generic classes be subscripted at run time, as the type annotations need. This is the first app, so it
# comes before any model. In the settings, it would make `--help` load most of Django.
django_stubs_ext.monkeypatch()


class WorkupConfig(AppConfig):
    name = "workup"
