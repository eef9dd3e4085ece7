"""The `workup` command: Django's own, with the data folder created and migrated on first use."""

import os
import sys

from workup.home import create_home, home, setup_lock

_WITHOUT_DATA = frozenset({"help", "version", "verify_release", "restore"})
_WITHOUT_MIGRATING = frozenset({"migrate", "makemigrations", "showmigrations", "check", "spectacular"})


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "workup.settings"
    from django.core.management import execute_from_command_line

    arguments = sys.argv[1:]
    command = arguments[0] if arguments and not arguments[0].startswith("-") else "help"
    if command not in _WITHOUT_DATA and not {"-h", "--help"}.intersection(arguments):
        try:
            create_home()
        except OSError as error:
            sys.exit(
                f"Cannot use {home()}: {error.strerror}. Set WORKUP_HOME to a folder that you can write to."
            )
        if command not in _WITHOUT_MIGRATING:
            migrate_if_needed()
    execute_from_command_line(["workup", *arguments])


def migrate_if_needed() -> None:
    import django
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    django.setup()
    with setup_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
