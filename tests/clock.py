"""Moves the time of day, which sessions and codes go by."""

import time
from importlib import import_module


class Clock:
    def __init__(self, monkeypatch):
        self.now = time.time()
        # DRF's throttle keeps the `time.time` that it finds when it is imported, which must be the real one.
        import_module("rest_framework.throttling")
        monkeypatch.setattr(time, "time", lambda: self.now)

    def advance(self, *, minutes=0, seconds=0):
        self.now += 60 * minutes + seconds
