"""The boards that this process has made lately. Django's cache would pickle them on every use."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from adjudication.results.leaderboard.board import Board

# A trajectory's score takes about 3 KB.
_MOST_TRAJECTORIES = 20_000
_MOST_BOARDS = 32


@dataclass(frozen=True)
class Shelved:
    board: Board
    # What the scores rest on, by primary key: of each case in order, or of the release.
    stamps: Mapping[int, object]

    @property
    def size(self) -> int:
        return sum(len(case.by_run) for case in self.board.cases)


_shelved: OrderedDict[Hashable, Shelved] = OrderedDict()
_lock = threading.Lock()


def take(key: Hashable) -> Shelved | None:
    with _lock:
        if key in _shelved:
            _shelved.move_to_end(key)
        return _shelved.get(key)


def put(key: Hashable, entry: Shelved) -> None:
    with _lock:
        _shelved[key] = entry
        _shelved.move_to_end(key)
        while len(_shelved) > _MOST_BOARDS or (
            len(_shelved) > 1 and sum(each.size for each in _shelved.values()) > _MOST_TRAJECTORIES
        ):
            _shelved.popitem(last=False)
