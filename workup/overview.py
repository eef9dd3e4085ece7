"""The text of `workup help`."""

import textwrap

from django.apps import apps
from django.core.management import get_commands, load_command_class

from workup.home import home
from workup.logs import OWN_PACKAGES

_ALSO_SHOWN = {"changepassword": "Set a new password for a user who has forgotten theirs."}


def overview() -> str:
    commands = get_commands()
    # From the lowest app upward, which is the order in which data flows.
    own_apps = [app.name for app in apps.get_app_configs() if app.name.startswith(OWN_PACKAGES)][::-1]
    summaries = {
        name: load_command_class(app, name).help
        for app in own_apps
        for name in sorted(commands)
        if commands[name] == app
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
        f"The data folder is {home()}. Set WORKUP_HOME to use another.",
    ]
    return "\n".join(lines) + "\n"
