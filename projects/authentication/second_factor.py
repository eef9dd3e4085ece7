"""Codes from an authenticator app (TOTP, RFC 6238), and recovery codes for a lost phone."""

import secrets
import time

import pyotp
from django.db import transaction

from projects import audit
from projects.models import Project, RecoveryCode, User
from projects.secrets import decrypt, encrypt, secret_hash
from scoring.errors import InputError

RECOVERY_CODES = 8
_STEP_SECONDS = 30
_ACTION = "sign_in.changed"


def new_totp_secret() -> str:
    return pyotp.random_base32()


def setup_address(user: User, secret: str) -> str:
    return pyotp.TOTP(secret).provisioning_uri(user.username, issuer_name="Workup")


@transaction.atomic
def turn_on(user: User, secret: str, code: str) -> list[str]:
    """Returns the recovery codes, which are not stored."""
    if user.is_demo:
        raise InputError("A demo account is shared, so it cannot have two-step sign-in.")
    if not (step := _step_of(secret, _plain(code))):
        raise InputError("That is not the app's current code. Check the time on your phone, and try again.")
    without_one = User.objects.filter(pk=user.pk, totp_secret="")
    if not without_one.update(totp_secret=encrypt(secret), totp_last_step=step):
        raise InputError("Two-step sign-in is on already.")
    user.refresh_from_db()
    audit.record_in_projects_of(user, _ACTION, "Turned two-step sign-in on")
    return new_recovery_codes(user)


@transaction.atomic
def new_recovery_codes(user: User) -> list[str]:
    codes = ["-".join(secrets.token_hex(2) for _ in range(4)) for _ in range(RECOVERY_CODES)]
    user.recovery_codes.all().delete()
    RecoveryCode.objects.bulk_create(
        RecoveryCode(user=user, secret_hash=secret_hash(_plain(c))) for c in codes
    )
    return codes


@transaction.atomic
def turn_off(user: User, *, by_command: bool = False) -> None:
    """Projects that require it are then closed to the person, until they have set it up again."""
    user.totp_secret, user.totp_last_step = "", 0
    user.save(update_fields=["totp_secret", "totp_last_step"])
    user.recovery_codes.all().delete()
    if by_command:
        # Whoever has the lost phone may have made them.
        user.tokens.update(had_second_factor=False)
    audit.record_in_projects_of(
        user, _ACTION, f"Turned two-step sign-in off for {user}", by_command=by_command
    )


def requiring(user: User) -> list[Project]:
    members = user.memberships.filter(project__requires_second_factor=True).select_related("project")
    return [member.project for member in members if member.roles]


def spend_code(user: User, code: str) -> bool:
    """Either kind of code works once."""
    code = _plain(code)
    if (key := user.totp_key) and (step := _step_of(key, code)):
        return bool(User.objects.filter(pk=user.pk, totp_last_step__lt=step).update(totp_last_step=step))
    return bool(user.recovery_codes.filter(secret_hash=secret_hash(code)).delete()[0])


def encrypt_keys_anew() -> int:
    """Those that are under an old secret key. Returns how many open accounts' keys cannot be read at all."""
    unreadable = 0
    for user in User.objects.exclude(totp_secret=""):
        if not (key := user.totp_key):
            unreadable += user.is_active
        elif not decrypt(user.totp_secret, with_old_keys=False):
            User.objects.filter(pk=user.pk, totp_secret=user.totp_secret).update(totp_secret=encrypt(key))
    return unreadable


def _plain(code: str) -> str:
    return "".join(code.split()).replace("-", "").lower()


def _step_of(secret: str, code: str) -> int | None:
    """A phone's clock may be a step ahead or behind."""
    now, totp = int(time.time() // _STEP_SECONDS), pyotp.TOTP(secret)
    fits = (
        s
        for s in (now + 1, now, now - 1)
        if secrets.compare_digest(totp.generate_otp(s).encode(), code.encode())
    )
    return next(fits, None)
