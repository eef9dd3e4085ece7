"""Which terms match what was typed, and in what order."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from scoring.words import query_words, respelled, words_of


class Entry(NamedTuple):
    text: str
    code: str
    source: str
    # From `words.searchable`: the text, the code and the synonyms.
    search: str


def matching(entries: Sequence[Entry], query: str) -> Sequence[Entry]:
    """Those in which each word typed starts a word, in any order."""
    for forms in query_words(query):
        written, other = f" {forms[0]}", f" {forms[-1]}"
        entries = [entry for entry in entries if written in entry.search or other in entry.search]
    return entries


def ranked(entries: Iterable[Entry], query: str) -> list[Entry]:
    """The very term or code first, then whole words before their starts, then the short and general."""
    typed = query_words(query)
    spelled = [forms[-1] for forms in typed]

    def order(entry: Entry) -> tuple[bool, bool, int, bool, int, int]:
        own = [respelled(word) for word in words_of(entry.text)]
        return (
            sorted(own) != sorted(spelled) and words_of(entry.code) != words_of(query),
            not all(f" {word} " in entry.search for word in spelled),
            len(own),
            not (own and typed and own[0].startswith(spelled[0])),
            len(entry.code),
            len(entry.text),
        )

    # One letter matches thousands of terms, of which only short ones can come first.
    return sorted(heapq.nsmallest(400, entries, key=lambda entry: len(entry.text)), key=order)
