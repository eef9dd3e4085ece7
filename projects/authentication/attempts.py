"""Limits on guessing passwords and codes. They are counted in the database, so every process shares them."""

import ipaddress
import logging
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from projects.models import SignInAttempt, User
from scoring.errors import InputError

logger = logging.getLogger(__name__)

WINDOW = timedelta(minutes=15)
# The second is higher, so that one stranger cannot lock a person out. A hospital may share the third.
PER_ACCOUNT_AND_ADDRESS, PER_ACCOUNT, PER_ADDRESS = 5, 20, 100
# Stored attempts are hashed with it, so another would end every lockout.
_SALT = "projects.authentication.attempts"


class TooManyAttemptsError(InputError):
    pass


def attempt(request: HttpRequest, account: str, is_right: Callable[[], bool]) -> bool:
    """Calls ``is_right`` unless too many guesses have been wrong."""
    keys = {"account": _hashed(account), "address": _hashed(_address_of(request))}
    _refuse_if_spent(**keys, own=0)
    # Noted before the check, so that guesses sent together count against each other.
    noted = SignInAttempt.objects.create(**keys)
    try:
        _refuse_if_spent(**keys, own=1)
    except TooManyAttemptsError:
        noted.delete()
        raise
    if not is_right():
        logger.info("A password or code was wrong")
        return False
    SignInAttempt.objects.filter(**keys).delete()
    return True


def password_of(username: str) -> str:
    """The ``account`` under which guesses of this password are counted."""
    return f"password of {username}"


def lift_lockout(user: User) -> None:
    """Wrong codes stay counted, or each new link would buy more guesses at the second factor."""
    SignInAttempt.objects.filter(account=_hashed(password_of(user.username))).delete()


def forget_old_attempts() -> None:
    SignInAttempt.objects.filter(created_at__lte=timezone.now() - WINDOW).delete()


def _refuse_if_spent(account: str, address: str, own: int) -> None:
    found = SignInAttempt.objects.filter(created_at__gt=timezone.now() - WINDOW).aggregate(
        both=Count("pk", filter=Q(account=account, address=address)),
        of_account=Count("pk", filter=Q(account=account)),
        of_address=Count("pk", filter=Q(address=address)),
    )
    limits = {"both": PER_ACCOUNT_AND_ADDRESS, "of_account": PER_ACCOUNT, "of_address": PER_ADDRESS}
    if any(found[name] - own >= limit for name, limit in limits.items()):
        logger.warning("A sign-in was refused after too many attempts")
        raise TooManyAttemptsError(
            f"Too many attempts have failed. Try again in {WINDOW.seconds // 60} minutes."
        )


def _address_of(request: HttpRequest) -> str:
    # The last address is the one that the proxy added. A client can write the others.
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.WORKUP_URL else ""
    text = forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return ""
    if isinstance(address, ipaddress.IPv6Address):
        # One client can choose freely within its /64.
        return str(address.ipv4_mapped or address.packed[:8].hex())
    return str(address)


def _hashed(text: str) -> str:
    return salted_hmac(_SALT, text, algorithm="sha256").hexdigest()
