from importlib import import_module

from django.apps import AppConfig


class WorkupConfig(AppConfig):
    name = "workup"

    def ready(self) -> None:
        import_module("workup.celery")
