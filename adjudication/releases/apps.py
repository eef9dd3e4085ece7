from django.apps import AppConfig


class ReleasesConfig(AppConfig):
    name = "adjudication.releases"

    def ready(self) -> None:
        from adjudication.purge.arrivals import watch_arrivals

        watch_arrivals()
