"""The part of a caption that says what its picture is, and not what it shows or what another study did."""

import re
from collections.abc import Iterator
from functools import cache

from cases.imaging.vocabulary import MINUS_CONTRAST, section

# In characters. It bounds the time that reading a text can take.
_LONGEST = 1500
_FILE_ENDING = re.compile(r"\.(png|jpe?g|gif|tiff?|bmp|webp|dcm|nii(\.gz)?)$", re.IGNORECASE)
# A hash spells "fa" or "ce" by chance, and a title is no scanner.
_NOISE = re.compile(r"(?<![^\W_])((?=[a-f]*\d)[0-9a-f]{8}[0-9a-f-]*(?![^\W_])|Mrs?\.?(?=[ _][A-Z][a-z]))")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\b[A-Z][a-z])(?=[A-Z])")
_LEVELS = re.compile(r"\b([cl]\d ?[-/] ?t\d\d?|t\d\d? ?- ?t\d\d?|t[12] ?[-/] ?[2-9](?!\w| ?d\b|\.\d))\b")
_SENTENCE_END = re.compile(r"(?<!\bfig)(?<!\bvs)(?<!\bi\.v)[.!?](?:\s+|$)|[;\n]")
_PANEL = re.compile(r"\([a-h](?:(?:, ?| and | )[a-h])*\)|(?:^|(?<=[.;] ))[a-h](?:, ?[a-h])*[),:.](?= )")
# Stands for words that were taken out, so that their neighbours do not become a phrase.
_GAP = " something "
_THIS = re.compile(r"\b(this|these|here)\b")
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNTS = {word: number for number, word in enumerate(_NUMBERS, 1)} | {"a": 1, "an": 1, "eighteen": 18}
_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}


@cache
def wording(name: str, part: str = "reading") -> re.Pattern[str]:
    pattern = section(part, "captions.toml")[name]
    for key, words in section("parts", "captions.toml").items():
        pattern = pattern.replace(f"{{{key}}}", words)
    pattern = pattern.replace("\n", "")
    return re.compile(rf"(?<!\w)(?:{pattern})(?:(?!\w)|(?<= ))")


def namings(text: str) -> list[str]:
    """The words that name the picture, for each of a figure's panels."""
    panels: list[list[str]] = [[]]
    is_open, is_prose = True, _is_prose(text)
    for sentence in _sentences(text):
        if _PANEL.search(sentence):
            panels.append([])
            is_open = True
        if is_open and (naming := _naming(sentence, is_prose)):
            panels[-1].append(naming)
            # What is named after the findings have begun is another study.
            is_open = not wording("verb").search(sentence)
    return [" , ".join(panel) for panel in panels if panel]


def _is_prose(text: str) -> bool:
    if "_" in text and " " not in text:
        return False
    has_words = any(wording(name).search(_plain(text)) for name in ("prose", "verb"))
    return has_words or bool(re.search(r"[a-z]{3}\.(\s|$)", text[:_LONGEST]))


def time_past(text: str) -> float | None:
    """As ``Evidence.time_past``, in days. Without a stated interval it is 1 or -1."""
    if len(_PANEL.findall(_plain(text))) > 1:
        times = {time_past(panel) for panel in _PANEL.split(_plain(text)) if namings(panel)}
        return times.pop() if len(times) == 1 else None
    for sentence in _sentences(text):
        head = " , ".join(_heads(sentence))
        sign = 1 if wording("prior", "time").search(head) else -bool(wording("later", "time").search(head))
        if sign:
            return sign * _days(head)
        if wording("verb").search(sentence):
            break
    return None


def _days(head: str) -> float:
    for found in wording("interval", "time").finditer(head):
        number, _, span = found.groups()
        count = float(number) if number[0].isdigit() else _COUNTS.get(number, 3)
        if not head[found.end() :].startswith((" old", " history")):
            return float(max(round(count * _DAYS[span]), 1))
    return 1.0


def _plain(text: str) -> str:
    text = _NOISE.sub(" ", _FILE_ENDING.sub("", text.strip()[:_LONGEST]))
    text = _CAMEL.sub(" ", text).casefold().replace("_", " ").replace("\u2217", "*")
    text = _LEVELS.sub(" spine ", re.sub("[\u2010-\u2013\u2212]", "-", text))
    text = wording("preamble").sub("", MINUS_CONTRAST.sub(" c- ", text))
    return re.sub(r"(?<=\w)-(?=\w)|(?<=pre)-|[^\S\n]+", " ", text)


def _sentences(text: str) -> Iterator[str]:
    absent = wording("absent")
    # "T2 (not shown)" is about what stands before the bracket, so that sentence goes whole.
    for sentence in _SENTENCE_END.split(_PANEL.sub(" (a) ", _plain(text))):
        found = absent.search(sentence)
        is_absent = found and found.start() <= len(_before("verb", sentence)) + len("were ")
        if sentence.strip() and not is_absent:
            yield sentence


def _heads(sentence: str) -> Iterator[str]:
    """What stands before the findings, and then each "on this image" among them."""
    sentence = _before("elsewhere", wording("opening_comparison").sub("", sentence))
    yield _before("verb", sentence)
    if not wording("anchor").search(_before("verb", sentence)) and not wording("absent").search(sentence):
        named = list(wording("named_late").finditer(sentence))
        for found in [
            each for each in named if _THIS.search(sentence, each.start() - 5, each.end() + 6)
        ] or named:
            yield _before("verb", sentence[found.end() :])


def _before(name: str, text: str) -> str:
    found = wording(name).search(text)
    return text[: found.start()] if found else text


def _naming(sentence: str, is_prose: bool) -> str:
    parts = []
    for head in _heads(sentence):
        late = wording("named_late").search(head)
        if late and not wording("anchor").search(head[: late.start()]):
            head = head[late.end() :]
        head = wording("misleading").sub(_GAP, head)
        if is_prose:
            is_named = wording("anchor").search(head) or re.fullmatch(r"\W*(the )?t[12]\W*", head)
            head = wording("scanner_words").sub(_GAP, head) if is_named else ""
        parts.append(head.strip())
    return " and ".join(filter(None, parts))


def pieces(naming: str) -> list[str]:
    """It may name several pictures, as in "axial T1 and coronal T2"."""
    return re.split(r"\(a\)| & |\|", wording("another").sub("|", naming))
