"""Runs one of Django's or Workup's commands, with the data folder created and migrated on first use."""

from contextlib import ExitStack

import django
from django.conf import settings
from django.core.management import ManagementUtility
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from scoring.errors import InputError
from workup import environment, home
from workup.migrating import migrate_if_needed

# `restore` takes the folder for itself, once it has checked the archive.
_WITHOUT_DATA = frozenset({"restore"})
_WITHOUT_MIGRATING = frozenset({"migrate", "makemigrations", "showmigrations", "check", "spectacular"})


def dispatch(arguments: list[str]) -> None:
    name, *rest = arguments
    django.setup()
    utility = ManagementUtility(["workup", *arguments])
    with ExitStack() as held:
        if name != "help":
            _check_usage(utility, name, rest)
            if name not in _WITHOUT_DATA:
                _prepare_home(name, held)
        utility.execute()


def _check_usage(utility: ManagementUtility, name: str, arguments: list[str]) -> None:
    """Exits on an unknown command, a wrong argument or --help, before any folder is made."""
    parser = utility.fetch_command(name).create_parser("workup", name)
    parser.called_from_command_line = True
    parser.parse_args(arguments)


def _prepare_home(name: str, held: ExitStack) -> None:
    try:
        held.enter_context(home.in_use(tidy=name == "up"))
        home.create_home()
    except OSError as error:
        raise InputError(
            f"Cannot use {home.home()}: {error.strerror}. Set WORKUP_HOME to a folder that you can write to."
        ) from None
    # An empty database would be backed up in the site's place, and would disown its files.
    if not environment.database() and home.has_files_without_database():
        raise InputError(
            f"{home.home()} holds a site's files, but no database. If the site uses PostgreSQL, "
            "set DATABASE_URL. If its database is lost, run `workup restore FILE --force`."
        )
    # On first use the settings were read before the key existed.
    settings.SECRET_KEY = environment.secret_key() or home.stored_secret_key()
    # A backup taken just after an upgrade must hold the data as it was before.
    if name not in _WITHOUT_MIGRATING and not (
        name == "backup" and MigrationRecorder(connection).has_table()
    ):
        migrate_if_needed()
        # Imported only now that Django's models are loaded.
        from adjudication.purge.models import OwedDeletion

        if OwedDeletion.objects.exists():
            from adjudication.purge.pending_deletions import finish_purges

            finish_purges()
