"""Moves the time of day, which sessions and codes go by."""

import time


class Clock:
    def __init__(self, monkeypatch):
        self.now = time.time()
        monkeypatch.setattr(time, "time", lambda: self.now)

    def advance(self, *, minutes=0, seconds=0):
        self.now += 60 * minutes + seconds
