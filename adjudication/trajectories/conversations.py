"""A plain conversation without tools: who said what in a cell of text, and the answer that it comes to."""

import re
from collections import Counter
from collections.abc import Sequence

from adjudication.trajectories.records import Said

CONVERSATION_TITLES = (
    *("conversation", "multi-turn conversation", "dialogue", "dialog"),
    *("transcript", "chat", "chat log"),
)
_PATIENTS = r"patient|user|human|client|parent|mother|father|caregiver"
_MODELS = r"doctor|dr|physician|clinician|assistant|ai|model|bot|chatbot|agent|llm|gpt"
_PATIENT = re.compile(rf"(?:{_PATIENTS})\b", re.IGNORECASE)
_ROLE = re.compile(rf"(?:{_PATIENTS}|{_MODELS}|nurse|system)(?:[-_ ](?:ai|llm|agent|\d))?", re.IGNORECASE)
_OPENS_A_LINE = re.compile(r"^[ \t*#>\[]{0,8}([^\W\d][\w .-]{0,29}?)[ *\]]{0,4}[:：](?:\*\*)?", re.MULTILINE)
_OPENS_A_SENTENCE = re.compile(
    rf"(?:^|(?<=[.?!\"”)] ))[ \t*#>\[]{{0,8}}({_ROLE.pattern})[ *\]]{{0,4}}[:：](?:\*\*)?",
    re.IGNORECASE | re.MULTILINE,
)
_ANSWER_LABEL = re.compile(
    r"[*# ]{0,8}(?:final|most likely) (?:diagnosis|answer)[* ]{0,4}:[*\s]*", re.IGNORECASE
)
# Advice often follows in a paragraph of its own. What ends in a colon only leads up to the answer.
_END_OF_ANSWER = re.compile(r"(?<![:\s])[ \t\r]*+\n\s*\n")


def split_conversation(text: str) -> tuple[Said, ...]:
    """As in “Doctor: … Patient: …”. Text in which no speaker is found stays whole."""
    labels = list(_OPENS_A_SENTENCE.finditer(text))
    if len({each[1].casefold() for each in labels}) < 2:
        # Speakers by any other name. A heading inside a reply, such as "Plan:", seldom comes twice.
        lines = list(_OPENS_A_LINE.finditer(text))
        times = Counter(each[1] for each in lines)
        speakers = {each[1] for each in lines[:2]} | {name for name, count in times.items() if count > 1}
        if lines[1:] and not text[: lines[0].start()].strip():
            labels = [each for each in lines if each[1] in speakers]
    starts = [*(each.start() for each in labels), len(text)]
    said = [Said(speaker="", text=before)] if (before := text[: starts[0]].strip()) else []
    said += (
        Said(speaker=label[1].strip(), text=text[label.end() : end].strip())
        for label, end in zip(labels, starts[1:], strict=True)
    )
    return tuple(said)


def without_label(answer: str) -> str:
    """“**Final Diagnosis:** Vitiligo” is graded as “Vitiligo” is."""
    label = _ANSWER_LABEL.match(answer)
    return (answer[label.end() :].rstrip("* ") or answer) if label else answer


def answer_in(conversation: Sequence[Said]) -> str:
    """What the model last called its final diagnosis, or else its last words."""
    own = [each.text for each in conversation if each.text and not _PATIENT.match(each.speaker)]
    for text in reversed(own):
        if labels := list(_ANSWER_LABEL.finditer(text)):
            said = without_label(text[labels[-1].start() :])
            return _END_OF_ANSWER.split(said)[0].rstrip("* \r")
    return own[-1] if own else ""
