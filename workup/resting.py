"""How the worker of a site on one machine ends when it has nothing to do, and is started again.

Work comes only from a write to the database, an upload, or the passing of time. So the supervisor, which
does not load Django, needs to know nothing of jobs or chores.
"""

import sqlite3
from pathlib import Path

# The status with which such a worker ends.
RESTING = 75
# The variable in which the supervisor tells it how many seconds after the last write it may end.
RESTS_AFTER = "WORKER_RESTS_AFTER"
# One write is usually followed by more, and starting takes seconds.
LINGERING_SECONDS = 120
# When no write woke it, but the start of the site or the end of a rest, and nobody has read since.
SHORT_LINGERING_SECONDS = 1
# For what comes due by itself: reminders, and deleting what has expired.
LONGEST_REST_SECONDS = 900


class Writes:
    """Notices what any process commits to an SQLite database."""

    def __init__(self, database: str | Path) -> None:
        self._connection = sqlite3.connect(database, timeout=0.1, check_same_thread=False)

    def version(self) -> object:
        """Equal to an earlier one only if nothing was written since."""
        try:
            return self._connection.execute("PRAGMA data_version").fetchall()
        except sqlite3.DatabaseError:
            return object()

    def close(self) -> None:
        self._connection.close()
