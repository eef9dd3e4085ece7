"""Deleting what a committed purge still owes: files, and the old pages of the database."""

import logging

from django.db import DatabaseError, connection, transaction

from adjudication.purge.models import OwedDeletion
from adjudication.releases.models import Release
from cases.models import Image, Stack
from cases.stacks import delete_headers, delete_stack
from cases.uploads import delete_upload
from projects.storage import delete_blob
from projects.transactions import lock_blobs

logger = logging.getLogger(__name__)
UNFINISHED = (
    "A purge has changed the records, but has not yet wiped every old copy from the disk. "
    "The worker tries again every minute, as does any command. The server's log may say why."
)


def blobs_in_use() -> set[str]:
    """By any project. A withdrawn release has no files."""
    used = set(Image.objects.values_list("sha256", flat=True))
    for files, held_out in Release.objects.values_list("files", "held_out_files").iterator(10):
        used.update(files.values(), held_out.values())
    return used


def finish_purges() -> bool:
    """Returns whether nothing is owed any more. It can be repeated, and interrupted at any point."""
    if not (owed := list(OwedDeletion.objects.all())):
        return True
    try:
        for each in owed:
            _delete_files(each)
        if not _compact_database():
            return False
        OwedDeletion.objects.filter(pk__in=[each.pk for each in owed]).delete()
    except (OSError, DatabaseError):
        logger.warning("A purge could not delete all that it must, and will try again", exc_info=True)
        return False
    return True


def _delete_files(owed: OwedDeletion) -> None:
    for name in owed.uploads:
        delete_upload(name)
    # No row can then come to name a picture between the look and the deletion.
    with transaction.atomic():
        lock_blobs()
        for sha256 in set(owed.blobs) - blobs_in_use():
            delete_blob(sha256)
        for stack in (Stack(**fields) for fields in owed.stacks):
            if not Stack.objects.filter(project=stack.project_id, sha256=stack.sha256).exists():
                delete_stack(stack)
    for stack in Stack.objects.filter(pk__in=owed.headers):
        delete_headers(stack)


def _compact_database() -> bool:
    """Databases keep old text in free pages, so write the tables anew. SQLite's log is emptied too."""
    if connection.in_atomic_block:
        return False
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            tables = connection.introspection.django_table_names(only_existing=True)
            # While it waits for a table, as for one that is being backed up, everyone waits behind it.
            cursor.execute("SET lock_timeout = '2s'")
            try:
                cursor.execute(f"VACUUM (FULL, ANALYZE) {', '.join(map(connection.ops.quote_name, tables))}")
            finally:
                cursor.execute("RESET lock_timeout")
            return True
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        is_held_up_by_a_reader = cursor.fetchone()[0]
    return not is_held_up_by_a_reader
