"""A file is often named for its patient. A name stays only if each of its words is known."""

import re
from functools import lru_cache
from itertools import pairwise

from cases.identifiers.name_words import (
    EPONYM,
    is_english,
    is_given_name,
    is_listed_name,
    is_ordinary,
    is_strange,
    looks_ordinary,
    only_ends_as_a_word,
)
from cases.identifiers.text import identifier_spans, stated_spans
from scoring.digests import digest

PICTURE_ENDINGS = re.compile(r"(?:\.(?:png|jpe?g|tiff?|webp|bmp|gif|hei[cf]|dcm))+\Z", re.IGNORECASE)
DATA_ENDINGS = re.compile(r"\.(?:[ct]sv|txt|xlsx|(?:nd)?jsonl?)\Z", re.IGNORECASE)
# Those of files that are refused too, since the refusal says what they are.
_ENDINGS = re.compile(
    rf"{DATA_ENDINGS.pattern}|{PICTURE_ENDINGS.pattern}"
    r"|\.(?:zip|gz|tgz|tar|7z|rar|xls[bm]?|ods|numbers|docx?|pdf|xml|html?|parquet|log)\Z",
    re.IGNORECASE,
)
# Given names that models have.
_OF_MODELS = re.compile("claude|gemma|(?<![a-z])max(?![a-z])", re.IGNORECASE)
# Hashes, and the numbers of articles.
_CODES = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}|(?=\d*[a-f])[0-9a-f]{12,}|PMC\d+|^10\.\d{4,5}_[\dX.]+"
    r"|^[A-Za-z]+-\d{1,4}-\d+(?=-[gif]\d{2,4}$)"
)
_NUMBER = re.compile(r"\d{7}|(?:mrn|acc|dob|pat(?:ient)?|pt|id)[ _#-]?\d{4}", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[A-Z]+(?![^\W\d_])|[^\W\d_]+")
_UNSPACED_NAME = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,4}")


@lru_cache(maxsize=4096)
def neutral_name(name: str) -> str:
    """The same name always gets the same number, so that a run's file still finds its picture.

    With so few numbers, nobody can work a name out from one.
    """
    stem = PICTURE_ENDINGS.sub("", name)
    if not _may_identify(_CODES.sub(" ", stem)):
        return name
    return f"picture-{int(digest(stem), 16) % 4096}{name[len(stem) :]}"


def quotable(path: str) -> str:
    """For a message, which is stored and logged. A last short number stays, to tell a case's files apart."""
    *folders, name = re.split(r"[/\\]", path)
    stem, ending = re.findall(r"(?s)\A(.*?)((?:\.[A-Za-z]{2,4})?)\Z", name)[0]
    if _may_identify(_CODES.sub(" ", stem)):
        number = re.search(r"(?<=[^\W\d_])[ _-]?\d{1,2}\Z", stem)
        return (
            f"[name withheld]{number[0] if number else ''}{ending if PICTURE_ENDINGS.match(ending) else ''}"
        )
    return f"…/{name}" if _may_identify(" ".join(_CODES.sub(" ", each) for each in folders)) else path


def upload_name(name: str) -> str:
    """What an uploaded file is stored and quoted as."""
    stem = _ENDINGS.sub("", name)
    unknown = _WORD.sub(lambda word: " " if is_english(word[0]) else word[0], stem)
    if _surely_identifies(stem) or _may_identify(_CODES.sub(" ", unknown)):
        return f"[name withheld]{name[len(stem) :]}"
    return name


def title_name(name: str) -> str:
    """For a file or folder after which a run or a list may be called.

    Those have unknown words and dates for names, so it takes a person's name or a labelled number.
    """
    stem = _ENDINGS.sub("", name)
    return f"file-{int(digest(stem), 16) % 100_000}{name[len(stem) :]}" if _surely_identifies(stem) else name


def _surely_identifies(stem: str) -> bool:
    stem = _OF_MODELS.sub("0", stem)
    if stated_spans(stem.replace("_", " ")):
        return True
    words = [match[0] for match in _WORD.finditer(stem) if not EPONYM.match(stem, match.end())]
    names = {word for word in words if len(word) > 2 and is_listed_name(word) and not is_ordinary(word)}
    if names and _NUMBER.search(_CODES.sub(" ", stem)):
        return True
    return any(
        names.intersection(pair)
        and all(
            is_listed_name(word) or (len(word) > 3 and is_strange(word) and not is_english(word))
            for word in pair
        )
        for pair in pairwise(words)
    )


def _may_identify(stem: str) -> bool:
    if (
        _NUMBER.search(stem)
        or identifier_spans(stem.replace("_", " "))
        or re.search(r"\d{4}_\d\d_\d\d|(?<!\d)[0-3]\d[_-][0-3]\d[_-]\d\d(?!\d)", stem)
    ):
        return True
    words = [match[0] for match in _WORD.finditer(stem) if not EPONYM.match(stem, match.end())]
    if any(map(is_given_name, words)) and sum(map(is_listed_name, words)) > 1:
        return True
    return any(map(_may_be_a_name, words))


def _may_be_a_name(word: str) -> bool:
    if is_listed_name(word):
        return not is_ordinary(word)
    if _UNSPACED_NAME.fullmatch(word):
        return True
    # Short words are mostly abbreviations, and one letter many times is no word.
    is_long = len(word) > (2 if word.istitle() else 4) and len(set(word)) > 1
    ends_as_a_word = word.islower() and looks_ordinary(word) and not only_ends_as_a_word(word)
    return is_long and not (is_ordinary(word) or ends_as_a_word)
