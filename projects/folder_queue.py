"""Kombu's filesystem transport, with messages that appear whole.

Kombu creates a message's file and then fills it. A worker that takes the file in between finds no JSON in
it, and exits.
"""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    # Bindings stay in memory. A full disk would leave their file empty, and no worker could then start.
    supports_fanout = False

    def get_table(self, exchange: str) -> Any:
        return virtual.Channel.get_table(self, exchange)

    # The two base classes name the second parameter differently, so no name satisfies both.
    def _put(self, queue: str, message: Any, **kwargs: object) -> None:  # type: ignore[override]
        # Workers take the files that end in ".QUEUE.msg", in order of name.
        draft = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4()}"
        try:
            draft.write_text(dumps(message), encoding="utf-8")
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)


class Transport(filesystem.Transport):
    Channel = Channel
