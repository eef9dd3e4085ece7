"""The words of a diagnosis, reduced to roots that compare equal across spellings and typing errors."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from itertools import permutations
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA, Postfix, Prefix

from scoring.terms import tables
from scoring.terms.tables import read_lines, split_bars
from scoring.words import is_slip, spell, stem

# What a word ends in says what kind of disease it is, so a different ending is no slip.
_KIND = re.compile(r"(?:omatos|om|it|os|ys|ism|oid|ic|al|ar)$")
_DISEASE = re.compile(r"(?:om|it|os)$")
_VOWEL = re.compile("[aeiouy]")
_DOUBLED = re.compile(r"(.)(?=\1)")

Words = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+(?:['’]s\b)?")
_CAPITALS = re.compile(r"\b[a-z]{0,2}[A-Z]{2}[A-Za-z0-9]*")
_PREFIXES = frozenset({"non", "pseudo", "hyper", "hypo", "intra", "extra", "para", "peri", "sub", "un"})
_NEGATIONS = ("non", "un", "in", "im", "ir", "a", "an")
_ADJECTIVE = re.compile(r"(?:ic|al|ar|ed|ou)$")


def data_lines(name: str) -> list[str]:
    return read_lines(Path(__file__).parent / "data" / f"diagnosis_{name}.txt")


def _undoubled(word: str) -> str:
    return _DOUBLED.sub("", word)


@cache
def _keeping_their_ending() -> frozenset[str]:
    lines = [line.split() for line in data_lines("twins")]
    return frozenset(
        spell(word) for words in lines for at, word in enumerate(words) if stem(word) in map(stem, words[:at])
    )


@lru_cache(maxsize=65536)
def distinct_stem(word: str) -> str:
    """The stem, unless that would make two words one, as it would tetanus and tetany."""
    whole = _undoubled(spell(word))
    return whole if whole in _keeping_their_ending() else stem(word)


@cache
def twins() -> list[str]:
    return " ".join(data_lines("twins")).split()


@cache
def _exchanges() -> list[tuple[str, str]]:
    # With a letter after it, a part is spelt as it is inside a word.
    groups = ([spell(f"{part}xx")[:-2] for part in split_bars(line)] for line in data_lines("word_parts"))
    return [pair for group in groups for pair in permutations(group, 2)]


def _differ_in_a_part(one: str, other: str) -> bool:
    return any(
        one[: found.start()] + instead + one[found.end() :] == other
        for part, instead in _exchanges()
        if part in one and instead in other
        for found in re.finditer(part, one)
    )


def _differ_in_a_syllable(one: str, other: str) -> bool:
    """Two wrong consonants in one place, as in photokeratitis and photodermatitis, are seldom a slip."""
    one, other = (_VOWEL.sub("", _undoubled(word)) for word in (one, other))
    same = Prefix.similarity(one, other) + Postfix.similarity(one, other)
    return OSA.distance(one, other) > 1 and max(len(one), len(other)) - same <= 3


def are_alike(written: str, root: str) -> bool:
    """Whether one root could be a slip for the other."""
    shortest = 5 if _undoubled(written) == _undoubled(root) else 6
    if len(root) < 5 or len(written) < shortest or not written.isalpha() or not is_slip(written, root):
        return False
    if len({found[0] for word in (written, root) if (found := _KIND.search(word))}) > 1:
        return False
    shorter, longer = sorted((written, root), key=len)
    if shorter != longer and _DISEASE.sub("", longer) == shorter:
        return False
    return not (_differ_in_a_part(written, root) or _differ_in_a_syllable(written, root))


def is_plain_slip(written: str, root: str) -> bool:
    """Whether two alike roots differ in a way that hardly ever makes another word.

    Those are a doubled letter, two neighbours swapped, and the "c" of "neutropenic". Any other is a guess.
    """
    if _undoubled(written) == _undoubled(root) or f"{written}c" == root or f"{root}c" == written:
        return True
    return any(written == root[:at] + root[at + 1] + root[at] + root[at + 2 :] for at in range(len(root) - 1))


class Lexicon:
    """Every listed word. Acronyms are kept in capitals, so that PRES is no plural of "pre"."""

    def __init__(self) -> None:
        rewrites = [tables.split_bars(line) for line in data_lines("rewrites")]
        organs = [word for names, parts in tables.organ_words() for word in names + parts]
        names = [name for entry in tables.disease_entries() for name in entry.names]
        listed = " ".join([*names, *organs, *(wording for line in rewrites for wording in line)])
        self.acronyms = {word.lower() for word in _CAPITALS.findall(listed)}
        # A word that heads a line of rewrites stands for itself, whatever the shared table says.
        heads = {stem(line[0]) for line in rewrites if len(line) == 1}
        self._equivalents = {a: b for a, b in tables.equivalent_stems().items() if a not in heads}
        self.skipped = frozenset(map(self.root, " ".join(data_lines("skipped_words")).split()))
        self._rewrites: dict[str, list[tuple[Words, Words]]] = defaultdict(list)
        for line in rewrites:
            for wording in map(self._roots, line[1:]):
                self._rewrites[wording[0]].append((wording, self._roots(line[0])))
        for options in self._rewrites.values():
            options.sort(key=lambda option: -len(option[0]))
        others = [
            line for name in ("qualifiers", "descriptors", "optional_words") for line in data_lines(name)
        ]
        others += tables.look_alikes()
        written = set(_WORD.findall(" ".join([listed, *others]).lower()))
        self.known = {*map(self.root, written), *self._equivalents, *self.skipped}
        # Twins are real words, but say nothing of what a name means, so they are not known.
        self.correct = self.known.union(map(self.root, twins()))
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in sorted(self.correct):
            self._by_initial[word[0]].append(word)

    @lru_cache(maxsize=65536)  # noqa: B019 (there is one lexicon, for the life of the process)
    def root(self, word: str) -> str:
        word = word.lower()
        if word in self.acronyms:
            return word.upper()
        if len(word) > 3 and word[-1] == "s" and (single := word[:-1].rstrip("'’")) in self.acronyms:
            return single.upper()
        word = distinct_stem(word)
        return self._equivalents.get(word, word) or "s"

    def _roots(self, text: str) -> Words:
        return tuple(map(self.root, _WORD.findall(text)))

    @lru_cache(maxsize=65536)  # noqa: B019
    def _corrected(self, word: str) -> str:
        if len(word) >= 5 and word not in self.correct:
            nearby = process.extract(word, self._by_initial[word[0]], scorer=OSA.distance, score_cutoff=2)
            for listed, _, _ in nearby:
                if are_alike(word, listed):
                    return listed
        return word

    def guesses(self, text: str, beside: str) -> list[str]:
        """The words that are read as others, listed or in ``beside``, and yet may be words of their own."""
        if self.correct.issuperset(self._roots(text)):
            return []
        there = set(self._roots(beside))

        def is_guess(root: str) -> bool:
            if root in self.correct or root in there:
                return False
            if (listed := self._corrected(root)) != root:
                return not is_plain_slip(root, listed)
            return any(are_alike(root, other) and not is_plain_slip(root, other) for other in there)

        return [word for word in _WORD.findall(text) if is_guess(self.root(word))]

    def words(self, text: str) -> Words:
        written = _WORD.findall(text)
        roots = list(map(self.root, written))
        if "-" in text or not self.known.issuperset(roots) or not _PREFIXES.isdisjoint(written):
            roots = self._mended(written, roots, text)
        if not self._rewrites.keys().isdisjoint(roots):
            roots = self._rewritten(roots)
        return tuple([word for word in roots if word not in self.skipped])

    def _mended(self, written: list[str], roots: list[str], text: str) -> list[str]:
        """Join what was written apart, as in "moya moya" and "NF-2", and correct slips."""
        mended = []
        index = 0
        while index < len(roots):
            word = roots[index]
            if index + 1 < len(roots):
                first, second = written[index : index + 2]
                if word not in self.known or first in _PREFIXES or f"{first}-{second}" in text:
                    joined = self.root(first + second)
                    if joined in self.known or first in ("non", "pseudo"):
                        mended.append(joined)
                        index += 2
                        continue
            listed = self._corrected(word)
            mended.append(word if listed == word else self._equivalents.get(listed, listed))
            index += 1
        return mended

    def _rewritten(self, roots: list[str]) -> list[str]:
        rewritten: list[str] = []
        index = 0
        while index < len(roots):
            for wording, meaning in self._rewrites.get(roots[index], ()):
                if tuple(roots[index : index + len(wording)]) == wording:
                    rewritten += meaning
                    index += len(wording)
                    break
            else:
                rewritten.append(roots[index])
                index += 1
        return rewritten


@cache
def lexicon() -> Lexicon:
    return Lexicon()


@lru_cache(maxsize=16384)
def derived_forms(root: str) -> frozenset[str]:
    """The noun of an adjective and the adjectives of a noun, as in "alcohol" and "alcoholic"."""
    bare = _ADJECTIVE.sub("", root)
    return (
        frozenset(bare + ending for ending in ("", "ic", "al", "ar", "ed", "ou"))
        if len(bare) > 4
        else frozenset()
    )


def names_affected_part(root: str) -> bool:
    """Whether it only says where a disease is, as in "Crohn ileitis" and "lupus nephropathy"."""
    return root.endswith(("it", "path"))


def is_adjective(root: str) -> bool:
    return bool(_ADJECTIVE.search(root))


@lru_cache(maxsize=32768)
def words_in(text: str) -> Words:
    return lexicon().words(text)


def word_set(text: str) -> frozenset[str]:
    return frozenset(word for each in text.lower().split() for word in words_in(each))


@cache
def optional_words() -> frozenset[str]:
    return word_set(" ".join(data_lines("optional_words")))


@cache
def descriptors() -> frozenset[str]:
    """Words that cannot make a name into that of another disease."""
    return word_set(" ".join([*data_lines("optional_words")[:-1], *data_lines("descriptors")]))


@cache
def _contrasts(table: str) -> dict[str, list[tuple[frozenset[str], frozenset[str]]]]:
    """For each word, those that agree with it and those that exclude it."""
    contrasts = defaultdict(list)
    for line in data_lines(table):
        options = [word_set(option) for option in line.split("|")]
        for option in options if len(options) > 1 else ():
            for word in option:
                contrasts[word].append((option, frozenset().union(*options) - option))
    return dict(contrasts)


def is_qualifier(word: str) -> bool:
    return word in _contrasts("qualifiers")


@cache
def contrasted_words() -> frozenset[str]:
    """Those that have an opposite."""
    return frozenset(
        [*_contrasts("qualifiers"), *_contrasts("descriptors"), *word_set("unilateral bilateral")]
    )


def agreeing_with(word: str) -> frozenset[str]:
    lines = _contrasts("descriptors").get(word) or _contrasts("qualifiers").get(word, [])
    return frozenset([word]).union(*(agreeing for agreeing, _ in lines))


def contradicts(
    said: frozenset[str], further: frozenset[str], wanted: frozenset[str], table: str = "qualifiers"
) -> bool:
    """Whether a wanted qualifier is not said, and the further words hold its opposite."""
    contrasts = _contrasts(table)
    return not contrasts.keys().isdisjoint(further) and any(
        agreeing.isdisjoint(said) and not excluding.isdisjoint(further)
        for word in wanted
        for agreeing, excluding in contrasts.get(word, ())
    )


@lru_cache(maxsize=16384)
def _negated(root: str) -> frozenset[str]:
    """What a word may be the negation of, as "nonhaemorrhagic" and "asymptomatic" are."""
    rests = [root[len(prefix) :] for prefix in _NEGATIONS if root.startswith(prefix)]
    rests = [rest for rest in rests if len(rest) > 4 or root.startswith("non")]
    return frozenset(word for rest in rests for word in (rest, *lexicon().words(rest)))


def negates(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether a word of either is the negation of a word of the other."""
    return any(_negated(word) & other for word in one) or any(_negated(word) & one for word in other)
