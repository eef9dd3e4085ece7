"""Capitals do not matter in a username. Stored accounts may differ in them alone, and each still signs in."""

from projects.models import User


def spellings_of(typed: str) -> list[str]:
    """The stored usernames that differ from it at most in case. SQLite's own comparison knows only ASCII."""
    folded = typed.casefold()
    return [each for each in User.objects.values_list("username", flat=True) if each.casefold() == folded]


def account_named(typed: str) -> User | None:
    """The one that signing in with this name would open."""
    return User.objects.filter(username=username_meant(User.normalize_username(typed.strip()))).first()


def username_meant(typed: str) -> str:
    """Spellings of an unknown name give one result too, so the limit on attempts tells nobody who exists."""
    found = spellings_of(typed)
    if typed in found:
        return typed
    return found[0] if len(found) == 1 else typed.casefold()
