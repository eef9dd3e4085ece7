"""Purged text is remembered by keyed hash, and replaced in whatever arrives later.

The key is a stored file, so backups and every server of a site have it, and the database does not. When a
text's hash is met again, the text is at hand, and an `Identifier` of it replaces it as the purge did.
"""

import hashlib
import json
import logging
import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from projects.append_only import REMOVED
from projects.identifier_pattern import Identifier, distinct_pieces, with_texts_cleaned, wordings_around
from projects.models import Project, PurgedText
from projects.prepared import prepared
from projects.transactions import while_locked
from scoring.errors import InputError

logger = logging.getLogger(__name__)
T = TypeVar("T")

REPLACED = f"Text that was purged from this project came again, and is replaced with {REMOVED}."
KEY_LOST = (
    "The file store has lost the key by which purged text is recognised, so that text can come back. "
    "Restore the store's folder “keys”, or purge each text again."
)


class PurgedTexts:
    """What a project remembered when this was made. It is false, and does nothing, if that is nothing."""

    def __init__(self, rows: Collection[PurgedText] = ()) -> None:
        self._rows = [row for row in rows if _key(row.key_file)]
        self.has_lost_key = len(self._rows) < len(rows)
        self.has_replaced = False
        self._clues = {(row.key_file, row.clue) for row in self._rows}
        self._innocent: set[str] = set()
        self._recognised: dict[int, Identifier] = {}

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def warnings(self) -> list[str]:
        return [REPLACED] * self.has_replaced + [KEY_LOST] * self.has_lost_key

    def cleaned(self, value: T, within: str = "") -> T:
        """A text or a JSON document. ``within`` is the name of its field."""
        done = 0
        # Removing one can lay bare a later one that was joined to it, as it did in the purges.
        while found := self._found_in(value, within, done):
            place, identifier = found[0]
            value, done = with_texts_cleaned(value, identifier.removed_from, within), place + 1
        return value

    def refuse_model(self, model: str) -> None:
        """An endpoint knows a model only by its whole name."""
        if self.found_in(model):
            raise InputError(
                "The model's name holds a text that was purged from this project, so it cannot be stored. "
                "A lead can allow that text again, under Releases, Purge an identifier."
            )

    def found_in(self, value: Any, within: str = "") -> list[Identifier]:
        """In the order of their purges, since a full name must go before its parts."""
        return [identifier for _, identifier in self._found_in(value, within, 0)]

    def _found_in(self, value: Any, within: str, first: int) -> list[tuple[int, Identifier]]:
        """Each with its place among the rows."""
        if first >= len(self._rows) or not value:
            return []
        if not (
            clues := self._clues_in(
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            )
        ):
            return []
        texts: list[str] = []

        def collect(text: str) -> str:
            texts.append(text)
            return text

        with_texts_cleaned(value, collect, within)
        whole = "\0".join(texts)
        known = (
            self._recognise(row, clues.get((row.key_file, row.clue), set()), whole)
            for row in self._rows[first:]
        )
        found = [(place, each) for place, each in enumerate(known, first) if each and each.is_in(whole)]
        self.has_replaced |= bool(found)
        return found

    def _clues_in(self, text: str) -> dict[tuple[str, str], set[str]]:
        """Each distinct word is hashed once, and nearly always that is all."""
        found: dict[tuple[str, str], set[str]] = {}
        # Other white space may be half of a garbled letter.
        words = set(text.split(" ")) - self._innocent
        pieces = distinct_pieces(words) - self._innocent
        for key_file in {key_file for key_file, _ in self._clues}:
            for piece in pieces:
                if (clue := (key_file, _clue(key_file, piece))) in self._clues:
                    found.setdefault(clue, set()).add(piece)
        self._innocent |= pieces.difference(*found.values()) if found else pieces | words
        return found

    def _recognise(self, row: PurgedText, clues: set[str], text: str) -> Identifier | None:
        if clues and row.pk not in self._recognised:
            candidates = set(wordings_around(text, clues, row.pieces))
            if found := next(
                (each for each in candidates if _digest(row.key_file, each) == row.digest), None
            ):
                self._recognised[row.pk] = Identifier(found)
        return self._recognised.get(row.pk) if clues else None


def purged_texts(project: Project | None) -> PurgedTexts:
    """One query, or one for a whole ``writing`` block."""
    if project is None:
        return PurgedTexts()
    kept = while_locked(project)
    kept = {} if kept is None else kept
    if __name__ not in kept:
        kept[__name__] = PurgedTexts(_remembered_texts(project.pk))
    found: PurgedTexts = kept[__name__]
    return found


def note_none_purged(project: Project) -> None:
    """For a writer who has found that out in another query, under the lock. It spares `purged_texts` one."""
    kept = while_locked(project)
    assert kept is not None
    kept[__name__] = PurgedTexts()


@prepared
def _remembered_texts(project_id: int) -> QuerySet[PurgedText]:
    return PurgedText.objects.filter(project=project_id, became="")


@contextmanager
def as_it_comes(project: Project) -> Iterator[None]:
    """Inside ``writing``, store rows unchanged. The caller purges them before the transaction ends."""
    kept = while_locked(project)
    assert kept is not None
    kept[__name__] = PurgedTexts()
    yield
    del kept[__name__]


class Renaming:
    """The id of a case, or the name of a run, for the one that a file gives. ``existing`` are the project's.

    Two patients' ids can read the same once they are cleaned, and must never be taken for one case.
    """

    def __init__(self, project: Project | None, purged: PurgedTexts, existing: Collection[str]) -> None:
        self._project, self._purged, self._existing = project, purged, existing
        # The existing names that were taken for a file's only because they read the same once it is cleaned.
        self.presumed: set[str] = set()

    @cached_property
    def _rows(self) -> list[PurgedText]:
        rows = self._project.purged_texts.all() if self._project else ()
        return [row for row in rows if _key(row.key_file)]

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {row.digest: row.became for row in self._rows if row.became}

    @cached_property
    def _key_files(self) -> list[str]:
        return list(dict.fromkeys(row.key_file for row in self._rows))

    def __call__(self, name: str) -> str:
        if not self._rows or name in self._existing:
            return name
        stem, digests = self._purged.cleaned(name), [_digest(each, name) for each in self._key_files]
        if renamed := next(filter(None, map(self._renamed.get, digests)), None):
            return renamed
        if stem == name:
            return name
        # Purges once kept no record of what they renamed.
        is_sole = stem in self._existing and f"{stem}-2" not in self._existing
        if is_sole and stem not in self._renamed.values():
            self.presumed.add(stem)
            return stem
        return f"{stem[:190]}-{digests[0][:6]}"

    def keys_of(self, given: Mapping[str, T]) -> dict[str, T]:
        renamed: dict[str, T] = {}
        for key, value in given.items():
            if (name := self(key)) in renamed:
                raise InputError(f"The file has case {name} twice, once by an id that was purged. Keep one.")
            renamed[name] = value
        return renamed

    def finding(self, known: Mapping[str, T]) -> Mapping[str, T]:
        """The same, which also answers to ids as a file has them."""
        return _Finding(known, self) if self._rows else known


class _Finding(Mapping[str, T]):
    def __init__(self, known: Mapping[str, T], renaming: Renaming) -> None:
        self._known, self._renaming = known, renaming

    def __getitem__(self, key: str) -> T:
        return self._known[self._renaming(key)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


def remember(project: Project, identifier: Identifier, renamed: Mapping[str, str]) -> None:
    """``renamed`` has what became of ids and names. Call this inside ``writing``."""
    rows = project.purged_texts.all()
    key_files = set(rows.values_list("key_file", flat=True))
    if not (key_file := next(filter(_key, sorted(key_files)), None)):
        key_file = default_storage.save(f"keys/{secrets.token_hex(16)}", ContentFile(secrets.token_bytes(32)))
        # Their key is lost, and the lead has been told to purge again.
        rows.delete()
    for pieces in identifier.wordings:
        clue = _clue(key_file, max(pieces, key=lambda piece: (piece.isalnum(), len(piece))))
        described = {"key_file": key_file, "clue": clue, "pieces": len(pieces)}
        rows.get_or_create(
            project=project, digest=_digest(key_file, "".join(pieces)), became="", defaults=described
        )
    PurgedText.objects.bulk_create(
        PurgedText(project=project, key_file=key_file, digest=_digest(key_file, old), became=new)
        for old, new in renamed.items()
    )
    (while_locked(project) or {}).pop(__name__, None)


def forget(project: Project, identifier: Identifier) -> bool:
    """Whether it was remembered. An id that it changed still finds its case. Call this inside ``writing``."""
    rows = project.purged_texts.filter(became="")
    key_files = filter(_key, set(rows.values_list("key_file", flat=True)))
    (while_locked(project) or {}).pop(__name__, None)
    digests = [_digest(each, "".join(pieces)) for each in key_files for pieces in identifier.wordings]
    return bool(rows.filter(digest__in=digests).delete()[0])


def _digest(key_file: str, text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), key=_key(key_file), digest_size=32).hexdigest()


def _clue(key_file: str, piece: str) -> str:
    """So short that it cannot confirm a guess at one part of a name."""
    return _digest(key_file, piece)[:4]


def _key(key_file: str) -> bytes:
    try:
        return _stored_key(key_file)
    except FileNotFoundError:
        logger.error("The file store lacks %s, so purged text is not recognised", key_file)
        return b""


@lru_cache(maxsize=256)
def _stored_key(key_file: str) -> bytes:
    with default_storage.open(key_file, "rb") as file:
        return bytes(file.read())
