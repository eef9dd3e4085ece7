"""Spreading independent pieces of work over the processor's cores."""

import fcntl
import os
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Each process takes memory, and perhaps a connection to the database.
_MOST_PROCESSES = 4
# How far a process may get ahead of the caller.
_WAITING_BYTES = 2**20


def processes_for(count: int) -> int:
    """How many would share this many items. A fork is unsafe beside other threads, and on macOS."""
    # A web server's threads may be unknown to Python, but no request runs on the main one.
    is_alone = threading.active_count() == 1 and threading.get_ident() == threading.main_thread().ident
    if sys.platform != "linux" or not is_alone:
        return 1
    return min(len(os.sched_getaffinity(0)), count, _MOST_PROCESSES)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result]:
    """Results, in order. It is for commands, and not for a web process. Close any database connection first.

    The processes are forked, so only results are pickled. If one fails or is killed, this process takes over
    its items, and so raises any error as it would have alone. ``work`` must therefore be safe to repeat.
    """
    count = processes_for(len(items))
    if count < 2:
        yield from (work(item) for item in items)
        return
    context = get_context("fork")
    pipes: list[Connection] = []
    with ExitStack() as started:
        for first in range(count):
            receiving, sending = context.Pipe(duplex=False)
            pipes.append(started.enter_context(receiving))
            process = context.Process(target=_serve, args=(work, items[first::count], sending, pipes))
            with sending, suppress(OSError):
                process.start()
                started.callback(process.join)
                started.callback(process.kill)
        for place, item in enumerate(items):
            try:
                sent = [pipes[place % count].recv()]
            except (EOFError, OSError):
                sent = []
            yield sent[0] if sent else work(item)


def _serve(
    work: Callable[[Item], object], items: Sequence[Item], sending: Connection, inherited: list[Connection]
) -> None:
    # So that sending fails, and this process ends, if its parent is killed.
    for pipe in inherited:
        pipe.close()
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(sending, fcntl.F_SETPIPE_SZ, _WAITING_BYTES)
    with suppress(Exception, KeyboardInterrupt):
        for item in items:
            sending.send(work(item))
