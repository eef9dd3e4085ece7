from django.apps import AppConfig


class PurgeConfig(AppConfig):
    name = "adjudication.purge"

    def ready(self) -> None:
        from adjudication.purge.arrivals import watch_arrivals

        watch_arrivals()
