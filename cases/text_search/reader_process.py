"""Reading text in a process of its own, which holds the models' memory only while there is work.

A picture that crashes it takes nothing else down. The two sides exchange pickles over its input and output.
"""

import io
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import LifoQueue
from typing import Any

from cases.imaging.burned_in.lines import Line
from cases.imaging.manifest import Manifest
from scoring.errors import InputError

MOST_AT_ONCE = min(os.cpu_count() or 1, 4)
IDLE_SECONDS = 10
_PROCESSOR_SECONDS = 600
_NICENESS = 5

# A picture's file, or a stack's manifest. The child then asks for each packed frame by its index.
Request = bytes | Manifest
Frames = Callable[[int], bytes]


class _Child:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: Request | None, frames: Frames | None = None) -> list[Line] | str:
        """The lines, or why there are none to be had."""
        try:
            answer = self._exchange(request)
            while isinstance(answer, int) and frames:
                answer = self._exchange(frames(answer))
        except BaseException:
            self._stop()
            raise
        return answer if isinstance(answer, list) else str(answer)

    def _exchange(self, message: object) -> Any:
        try:
            process = self._process or self._start()
        except OSError as error:
            return f"its process cannot start ({error.strerror})"
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            self._stop()
            return f"its process ended with status {process.returncode}"

    def _start(self) -> "subprocess.Popen[bytes]":
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).resolve().parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A library's complaint could quote what it read.
            stderr=subprocess.DEVNULL,
        )
        threading.Thread(target=self._process.wait, daemon=True).start()
        return self._process

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()
            process.wait()


# Last in, first out, so that no second process starts unless two are needed at once.
_children: LifoQueue[_Child] = LifoQueue()
for _ in range(MOST_AT_ONCE):
    _children.put(_Child())


def read_text(request: Request, frames: Frames | None = None) -> list[Line] | None:
    """None if this image cannot be read. Raises InputError if none can."""
    child = _children.get()
    try:
        # Twice, since the child may have ended for want of work, or have been killed.
        for _ in range(2):
            if isinstance(lines := child.ask(request, frames), list):
                return lines
        if isinstance(problem := child.ask(None), str):
            raise InputError(
                f"The search for text in images cannot run on this server: {problem}. "
                "Check Workup's installation and the free memory, and try again."
            )
        return None
    finally:
        _children.put(child)


def _serve() -> None:
    os.nice(_NICENESS)
    # Ctrl-C reaches the parent too, and is for it to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: object) -> None:
        pickle.dump(message, answers)
        answers.flush()

    def frame(index: int) -> Any:
        send(int(index))
        return pickle.load(requests)

    while select.select([requests], [], [], IDLE_SECONDS)[0]:
        request = pickle.load(requests)
        signal.setitimer(signal.ITIMER_PROF, _PROCESSOR_SECONDS)
        try:
            send(_read(request, frame))
        except Exception as error:
            send(f"{type(error).__name__}: {error}")


def _read(request: Request | None, frames: Frames) -> list[Line]:
    """With no request, it tries a picture that is known to be good."""
    from PIL import Image, ImageDraw

    from cases.imaging.burned_in.reading import read_picture, read_stack
    from cases.imaging.frame_values import unpack

    if isinstance(request, Manifest):
        return read_stack(request, lambda index: unpack(frames(index), request))
    if request is not None:
        return read_picture(request)
    picture, file = Image.new("L", (160, 64)), io.BytesIO()
    ImageDraw.Draw(picture).text((10, 20), "Workup", fill=255, font_size=24)
    picture.save(file, "PNG")
    return read_picture(file.getvalue())


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


if __name__ == "__main__":
    _serve()
