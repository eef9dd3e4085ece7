"""The two kinds of stored value that an upgrade changes: the apps' keys, and tokens without an expiry."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from tests.compatibility.test_kept import KEPT, rows_in, unzipped
from tests.site import workup

KEY = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
_USE = f"""
import hashlib, json, pyotp
from django.contrib.auth.models import AbstractUser
from projects.models import User
from projects.authentication.second_factor import spend_code

user = User.objects.get(pk=1)
in_old_sessions = hashlib.sha256((AbstractUser.get_session_auth_hash(user) + "{KEY}").encode()).hexdigest()
takes_a_code = spend_code(user, pyotp.TOTP("{KEY}").now())
print(json.dumps([user.get_session_auth_hash() == in_old_sessions, takes_a_code]))
User.objects.update(totp_last_step=0)
"""


def test_keys_are_encrypted_and_old_tokens_get_a_year_and_nothing_else_changes(tmp_path):
    home = unzipped(KEPT[2], "home", tmp_path)
    with closing(sqlite3.connect(home / "workup.sqlite3")) as database, database:
        database.execute("UPDATE projects_user SET totp_secret = ? WHERE id = 1", [KEY])
        database.execute("UPDATE projects_apitoken SET expires_at = NULL WHERE id = 1")
        # A copy in a free page, as an earlier write leaves one.
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("CREATE TABLE gone AS SELECT ? AS text", [KEY * 40_000])
        database.execute("DROP TABLE gone")
    columns = {table: rows_in(home)[0][table] for table in ("projects_user", "projects_apitoken")}

    def cells():
        return {
            (table, row[columns[table].index("id")], column): value
            for table, rows in rows_in(home, columns)[1].items()
            for row in rows
            for column, value in zip(columns[table], row, strict=True)
        }

    before = cells()
    result = workup(home, "shell", "--no-imports", "-c", _USE)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == [True, True]
    after, expiry = cells(), ("projects_apitoken", 1, "expires_at")
    assert {cell for cell, _ in before.items() ^ after.items()} == {
        ("projects_user", 1, "totp_secret"),
        expiry,
    }
    left = datetime.fromisoformat(after[expiry]).replace(tzinfo=UTC) - datetime.now(UTC)
    assert round(left / timedelta(days=1)) == 365
    assert [file.name for file in home.glob("workup.sqlite3*") if KEY.encode() in file.read_bytes()] == []
