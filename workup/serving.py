"""What `workup up` becomes once all is prepared: a supervisor that has not loaded Django, and so is small."""

import http.client
import json
import logging
import os
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NoReturn

from workup.logs import JsonFormatter
from workup.supervisor import CannotStartError, Program, supervising

_STOPPING = {signal.SIGINT, signal.SIGTERM}


@dataclass(frozen=True)
class Plan:
    # The web server is the first.
    programs: Sequence[Program]
    host: str
    port: int
    greeting: str


def hand_over(plan: Plan) -> NoReturn:
    """Replace this process's program. Its id, its output and its inheritable locks stay."""
    # In a file without a name, since the plan holds secrets and anyone can read a command line.
    with tempfile.TemporaryFile("w+", dir=plan.programs[0].environment["WORKUP_HOME"]) as file:
        json.dump(asdict(plan), file, default=str)
        file.seek(0)
        os.set_inheritable(file.fileno(), True)
        sys.stdout.flush()
        # They wait until there is a handler again.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
        os.chdir(plan.programs[0].folder)
        os.execv(sys.executable, [sys.executable, "-m", __name__, str(file.fileno())])


def _serve(plan: Plan) -> None:
    received: list[int] = []
    for number in _STOPPING:
        signal.signal(number, lambda number, _: received.append(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)
    announced = False
    with supervising(plan.programs) as children:
        while not received:
            for child in children:
                child.keep_running()
            web = children[0].group
            if web and not web.has_worked:
                web.has_worked = _is_healthy(plan)
            if web and web.has_worked and not announced:
                sys.stdout.buffer.write(f"{plan.greeting}\n".encode(sys.stdout.encoding, "backslashreplace"))
                sys.stdout.flush()
                announced = True
            time.sleep(0.1)


def _is_healthy(plan: Plan) -> bool:
    try:
        with closing(http.client.HTTPConnection(plan.host, plan.port, timeout=2)) as server:
            server.request("GET", "/healthz")
            return server.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _read_plan(descriptor: int) -> Plan:
    with os.fdopen(descriptor) as file:
        given = json.load(file)
    programs = [Program(**each | {"folder": Path(each["folder"])}) for each in given["programs"]]
    return Plan(**given | {"programs": programs})


if __name__ == "__main__":
    (handler := logging.StreamHandler()).setFormatter(JsonFormatter())
    logging.getLogger().addHandler(handler)
    try:
        _serve(_read_plan(int(sys.argv[1])))
    except CannotStartError as error:
        sys.exit(str(error))
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
