"""`--help` and `--version`. The commands' files are only read, since importing them loads the site."""

import ast
import textwrap
from importlib.metadata import PackageNotFoundError, version
from importlib.resources import files
from pathlib import Path

from django.conf import settings
from django.core.management import find_commands

from workup import home
from workup.logs import OWN_PACKAGES

_ALSO_SHOWN = {"changepassword": "Set a new password for a user who has forgotten theirs."}


def usage_text(arguments: list[str]) -> str | None:
    """None unless the arguments ask for the version or the list of commands."""
    name, *rest = arguments or ["help"]
    if name in ("version", "--version"):
        return f"Workup {_version()}\n"
    if name in ("-h", "--help") or (name == "help" and rest in ([], ["-h"], ["--help"])):
        return _help_text()
    return None


def _help_text() -> str:
    # From the lowest app upward, which is the order in which data flows.
    own_apps = [app for app in reversed(settings.INSTALLED_APPS) if app.startswith(OWN_PACKAGES)]
    summaries = {
        name: _summary(Path(folder, "commands", f"{name}.py"))
        for folder in (str(files(app) / "management") for app in own_apps)
        for name in sorted(find_commands(folder))
    }
    summaries = {"up": summaries["up"]} | summaries | _ALSO_SHOWN
    rows = [
        textwrap.fill(summary, 100, initial_indent=f"  {name:<16} ", subsequent_indent=" " * 19)
        for name, summary in summaries.items()
    ]
    lines = [
        "Workup builds physician-adjudicated benchmarks of diagnostic workups.",
        "",
        "Usage: workup COMMAND [ARGUMENTS]",
        "",
        *rows,
        "",
        "To look around, run `workup up --demo`. `workup help COMMAND` gives a command's arguments,",
        "and `workup help --commands` lists Django's own commands too.",
        f"The data folder is {home.home()}. Set WORKUP_HOME to use another.",
    ]
    return "\n".join(lines) + "\n"


def _summary(file: Path) -> str:
    classes = (node for node in ast.parse(file.read_bytes()).body if isinstance(node, ast.ClassDef))
    for statement in (statement for node in classes if node.name == "Command" for statement in node.body):
        match statement:
            case ast.Assign(targets=[ast.Name("help")], value=ast.Constant(str(text))):
                return text
    raise ValueError(f"The command in {file} needs a plain string as its `help`.")


def _version() -> str:
    try:
        return version("workup")
    except PackageNotFoundError:
        return "(a checkout that is not installed)"
