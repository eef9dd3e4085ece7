"""What `workup up` becomes once all is prepared: it keeps programs running, and lets none outlive it.

It does not load Django, and so is small.
"""

import http.client
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NoReturn

from workup import resting
from workup.logs import JsonFormatter

# By name, since this module also runs as the main program.
logger = logging.getLogger("workup.supervisor")

MAX_FAILED_STARTS = 5
_STEADY_SECONDS = 20.0
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5.0
_GRACE_SECONDS = 5.0
_NICENESS = 5
# Waits for its input to close, as it does however this process ends, and then kills its own group.
_GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0")

_STOPPING = {signal.SIGINT, signal.SIGTERM}


class CannotStartError(Exception):
    pass


@dataclass(frozen=True)
class OnCall:
    """For a worker that ends when it has nothing to do: see `workup.resting`."""

    database: str
    pulse_file: str
    # An upload there will be a job, or else must be deleted soon, since it may name a patient.
    quarantine: str
    is_needed_at_start: bool


@dataclass(frozen=True)
class Program:
    name: str
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    shows_stdout: bool = True
    # Whether it gets the processor only after the others, for whom people are waiting.
    gives_way: bool = False
    on_call: OnCall | None = None


class _ProcessGroup:
    """One run of a program, with whatever it forks."""

    def __init__(self, program: Program) -> None:
        self.started, self.has_worked = time.monotonic(), False
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        try:
            self.process = subprocess.Popen(
                program.command,
                cwd=program.folder,
                env=program.environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__ if program.shows_stdout else subprocess.DEVNULL,
                process_group=self._guard.pid,
            )
        except OSError as error:
            self._guard.communicate()
            raise CannotStartError(f"The {program.name} cannot start: {error}.") from None
        if program.gives_way:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self.process.pid, _NICENESS)

    def kill(self) -> None:
        # The guard is reaped last, so the group's number cannot have passed to a stranger.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self.process.wait()
        self._guard.communicate()


class Supervised:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.group: _ProcessGroup | None = None
        self._next_start = 0.0
        self._pause = _FIRST_PAUSE_SECONDS
        self._failed_starts = 0

    def keep_running(self) -> None:
        """Start the program if that is due. Call this often."""
        if self.group and self.group.process.poll() is not None:
            ended, self.group = self.group, None
            ended.kill()
            is_steady = ended.has_worked or time.monotonic() - ended.started > _STEADY_SECONDS
            self._plan_restart(ended.process.returncode, had_started=is_steady)
        if not self.group and time.monotonic() >= self._next_start:
            self.group = _ProcessGroup(self.program)

    def close(self) -> None:
        """Once the program has stopped for good."""

    def _plan_restart(self, status: int, *, had_started: bool) -> None:
        if had_started:
            self._pause, self._failed_starts = _FIRST_PAUSE_SECONDS, 0
        # A program that was killed from outside has not failed to start.
        elif status not in (-signal.SIGKILL, -signal.SIGTERM):
            self._failed_starts += 1
        if self._failed_starts >= MAX_FAILED_STARTS:
            raise CannotStartError(
                f"The {self.program.name} failed to start {MAX_FAILED_STARTS} times in a row. "
                "Its own messages, above, give the cause."
            )
        how = f"signal {-status}" if status < 0 else f"status {status}"
        logger.warning("The %s stopped (%s). Starting it again.", self.program.name, how)
        self._next_start = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)


class SupervisedOnCall(Supervised):
    def __init__(self, program: Program, on_call: OnCall) -> None:
        super().__init__(program)
        self._pulse_file, self._writes = Path(on_call.pulse_file), resting.Writes(on_call.database)
        self._quarantine = Path(on_call.quarantine)
        # What the last worker saw of the database.
        self._seen = self._writes.version()
        self._is_resting = True
        self._rest(0 if on_call.is_needed_at_start else resting.LONGEST_REST_SECONDS)

    def keep_running(self) -> None:
        # Read first: a worker that is alive after this does not rest before it has seen to these writes.
        version = self._writes.version()
        if self._is_resting:
            with suppress(OSError):
                self._pulse_file.touch()
            if version != self._seen or any(self._quarantine.glob("*")):
                self._next_start = 0.0
                self._let_linger(resting.LINGERING_SECONDS)
        super().keep_running()
        if self.group:
            self._seen, self._is_resting = version, False

    def close(self) -> None:
        self._writes.close()
        self._pulse_file.unlink(missing_ok=True)

    def _plan_restart(self, status: int, *, had_started: bool) -> None:
        if status == resting.RESTING:
            self._rest(resting.LONGEST_REST_SECONDS)
        else:
            super()._plan_restart(status, had_started=had_started)

    def _rest(self, seconds: float) -> None:
        self._is_resting, self._next_start = True, time.monotonic() + seconds
        self._pause, self._failed_starts = _FIRST_PAUSE_SECONDS, 0
        self._let_linger(resting.SHORT_LINGERING_SECONDS)

    def _let_linger(self, seconds: float) -> None:
        self.program = replace(
            self.program, environment={**self.program.environment, resting.RESTS_AFTER: str(seconds)}
        )


@contextmanager
def supervising(programs: Sequence[Program]) -> Iterator[list[Supervised]]:
    """On leaving, the programs are asked to stop, and killed if they take too long."""
    children = [
        SupervisedOnCall(each, each.on_call) if each.on_call else Supervised(each) for each in programs
    ]
    try:
        yield children
    finally:
        groups = [child.group for child in children if child.group]
        for group in groups:
            group.process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for group in groups:
            with suppress(subprocess.TimeoutExpired):
                group.process.wait(max(0.0, deadline - time.monotonic()))
            group.kill()
        for child in children:
            child.close()


@dataclass(frozen=True)
class Launch:
    # The web server is the first.
    programs: Sequence[Program]
    host: str
    port: int
    greeting: str


def hand_over(launch: Launch) -> NoReturn:
    """Replace this process's program. Its id, its output and its inheritable locks stay."""
    # In a file without a name, since the launch holds secrets and anyone can read a command line.
    with tempfile.TemporaryFile("w+", dir=launch.programs[0].environment["WORKUP_HOME"]) as file:
        json.dump(asdict(launch), file, default=str)
        file.seek(0)
        os.set_inheritable(file.fileno(), True)
        sys.stdout.flush()
        # They wait until there is a handler again.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
        os.chdir(launch.programs[0].folder)
        os.execv(sys.executable, [sys.executable, "-m", __name__, str(file.fileno())])


def _serve(launch: Launch) -> None:
    received: list[int] = []
    for number in _STOPPING:
        signal.signal(number, lambda number, _: received.append(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)
    announced = False
    with supervising(launch.programs) as children:
        while not received:
            for child in children:
                child.keep_running()
            web = children[0].group
            if web and not web.has_worked:
                web.has_worked = _is_healthy(launch)
            if web and web.has_worked and not announced:
                sys.stdout.buffer.write(
                    f"{launch.greeting}\n".encode(sys.stdout.encoding, "backslashreplace")
                )
                sys.stdout.flush()
                announced = True
            time.sleep(0.1)


def _is_healthy(launch: Launch) -> bool:
    try:
        with closing(http.client.HTTPConnection(launch.host, launch.port, timeout=2)) as server:
            server.request("GET", "/healthz")
            return server.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _read_launch(descriptor: int) -> Launch:
    with os.fdopen(descriptor) as file:
        given = json.load(file)
    programs = [
        Program(
            **each
            | {"folder": Path(each["folder"]), "on_call": each["on_call"] and OnCall(**each["on_call"])}
        )
        for each in given["programs"]
    ]
    return Launch(**given | {"programs": programs})


if __name__ == "__main__":
    (handler := logging.StreamHandler()).setFormatter(JsonFormatter())
    logging.getLogger().addHandler(handler)
    try:
        _serve(_read_launch(int(sys.argv[1])))
    except CannotStartError as error:
        sys.exit(str(error))
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
