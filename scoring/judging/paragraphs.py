"""The diagnosis in a paragraph that also says how it was found."""

import re

_LONGEST = 14
_LONGEST_PARAGRAPH = 4000
# A full stop after an initial or a short form, as in "E. coli" and "St. Louis", ends no sentence.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z])(?<!\b(?:St|vs|Dr|sp|cf|Lt|Rt|No))(?<!\b(?:spp|Fig|fig|var))[.!?](?:\s+|$)"
    r"|(?<=\b[A-Z])\.\s+(?=[A-Z][a-z]* )|\n"
)
_TESTS = r"(?:biopsy|patholog\w+|histo\w+|surgical(?:ly)?|culture|autopsy|angiographically)"
_LABEL = re.compile(rf"(?i)^(?:(?:final |case )?diagnosis\s*:\s*|{_TESTS}[- ](?:proven|proved|confirmed) )")
_CONCLUSION = re.compile(
    r"(?i)\b(?:diagnosis (?:of|was|is)|diagnosed (?:as|with)|(?:proved|found|confirmed) to be|diagnostic of"
    rf"|{_TESTS}(?: \w+)? (?:confirmed|revealed|showed)(?! the diagnosis)"
    r"|^(?:the )?(?:findings|appearances) (?:are |were )?(?:consistent|compatible|in keeping) with)"
    r" (?:that of )?(?:an? |the )?"
)
_HOW = re.compile(
    rf"(?i)[\s,;(-]{{1,4}}(?:(?:which |that )?(?:was |is |as )?(?:later |subsequently |{_TESTS}[- ])?"
    r"(?:confirmed|proven|proved|diagnosed|verified|established)(?: (?:with|by|on|at|after|via)\b|\W*$)"
    r"|in an? [^,.]{0,40}\b(?:patient|man|woman|child)$|was (?:made|reached)\b|based on\b).*"
)
_NARRATIVE = re.compile(
    r"(?i)\b(?:is|are|was|were|has|had|have|show\w+|shows?|reveal\w*|demonstrat\w+|underwent|presented"
    r"|performed|confirmed|see|this|these|the patient)\b"
)
_DOUBT = re.compile(
    r"(?i)\b(?:no|not|never|initial\w*|previous\w*|prior|differential|exclud\w+|ruled?|unlikely|history"
    r"|considered|suspected|presum\w+|working|provisional|however|but)\b"
)
_ITEM = re.compile(r"(?m)^\s*(?:\(?\d[.)]|[-•*])\s")


def sentences(text: str) -> list[str]:
    return [kept for part in _SENTENCE_END.split(text) if (kept := " ".join(part.split()))]


def short_diagnosis(text: str) -> str:
    """The text itself, unless it says more than a diagnosis and plainly says which that is."""
    # A list has several diagnoses, and a line break may fall inside one.
    if len(text) > _LONGEST_PARAGRAPH or _ITEM.search(text):
        return text
    first, *rest = sentences(re.sub(r"(?<![.!?\s])\s*\n", " ", text)) or [""]
    if not _CONCLUSION.search(first) and _is_a_name(name := _HOW.sub("", _LABEL.sub("", first))):
        is_revised = any(_CONCLUSION.search(each) and not _repeats(each, name) for each in rest)
        # A further bare name is a second diagnosis, or a grade or kind of the first.
        goes_on = bool(rest) and _is_a_name(rest[0]) and not _HOW.search(f" {rest[0]}")
        return text if is_revised or goes_on or (name == first and not rest) else _capitalised(name)
    concluded = conclusions(text)
    return concluded[0] if len(concluded) == 1 else text


def conclusions(text: str) -> list[str]:
    """What the sentences conclude, as in "biopsy showed a glioma"."""
    found = {}
    for sentence in sentences(text[:_LONGEST_PARAGRAPH]):
        if (lead := [*_CONCLUSION.finditer(sentence)]) and not _DOUBT.search(sentence):
            name = _HOW.sub("", sentence[lead[-1].end() :])
            if _is_a_name(name):
                found[name.casefold()] = _capitalised(name)
    return list(found.values())


def _capitalised(name: str) -> str:
    return name[0].upper() + name[1:] if name.split()[0].islower() else name


def _is_a_name(text: str) -> bool:
    return 0 < len(text.split()) <= _LONGEST and not _NARRATIVE.search(text)


def _repeats(sentence: str, name: str) -> bool:
    return any(word in sentence.casefold() for word in re.findall(r"\w{5,}", name.casefold())[-1:])
