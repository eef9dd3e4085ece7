"""What the releases of the two kinds with multiple-choice questions share."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, cast

from adjudication.benchmarks.former_fields import FORMER_FIELDS
from adjudication.benchmarks.multiple_choice.questions import ANSWER_KEY, ANSWERABLE, stage_subjects
from adjudication.benchmarks.multiple_choice.records import Chosen, QuestionCase, Stage
from adjudication.gold.labels import CaseGold
from adjudication.releases.contents import public_fields
from adjudication.releases.contents.public_fields import each_with, listed
from adjudication.releases.contents.spec import Prose
from adjudication.releases.contents.tables import Column, Row, settled_value
from scoring.digests import digest
from scoring.text import normalise

_Chosen = TypeVar("_Chosen", bound=Chosen)
_WITHHELD = re.compile(r"\[Withheld: [0-9a-f]{32}\]")
PUBLIC_CASE = public_fields.CASE | listed(
    " ".join(FORMER_FIELDS),
    stages=each_with(listed("id label question options key evidence")),
    evidence=each_with(public_fields.UNIT | {"extra": listed("url")}),
    # The ids and addresses of the source's article or case.
    extra=public_fields.CASE["extra"] | listed("pmc pmid doi url case_id"),
)
QUESTION_COLUMNS = (
    Column("question", "The question."),
    Column("letters", "The letters of its options.", "texts"),
    Column("options", "Its options, in the order of their letters.", "texts"),
    Column("key", "The letter of the right option. Empty if there is none."),
    Column("proposed_key", "The key as the source or the curator gave it."),
    Column("provenance", "Where the key comes from."),
    Column("answerable", "Whether it can be answered from what has been shown, once that is settled."),
)


def question_rows(case: CaseGold) -> Iterator[Row]:
    reference, proposal = cast(QuestionCase, case.reference), cast(QuestionCase, case.data.record)
    for stage, proposed, subject in zip(
        reference.stages, proposal.stages, stage_subjects(proposal), strict=True
    ):
        yield {
            "position": subject.name,
            "stage": stage.label,
            "question": stage.question,
            "letters": list(stage.options),
            "options": list(stage.options.values()),
            "key": stage.key,
            "proposed_key": proposed.key,
            "provenance": case.reference_sources.get((ANSWER_KEY.name, subject.id)),
            "answerable": settled_value(case, ANSWERABLE.name, subject.id),
            "subject": subject.id,
            "evidence": [unit.key for unit in reference.units_of(stage)],
        }


def question_counts(case: CaseGold) -> dict[str, int]:
    rows = list(question_rows(case))
    return {
        "questions": len(rows),
        "keys_corrected": sum(
            bool(row["proposed_key"]) and row["key"] != row["proposed_key"] for row in rows
        ),
        "without_key": sum(not row["key"] for row in rows),
        "unanswerable": sum(row["answerable"] == "no" for row in rows),
    }


def earlier_stages(seen: QuestionCase, current: QuestionCase) -> dict[str, Any]:
    kept = _unless_gone_from(current)
    stages = (
        Stage(
            id=stage.id,
            question=kept(stage.question),
            options={letter: kept(text) for letter, text in stage.options.items()},
            evidence=stage.evidence,
        )
        for stage in seen.stages
    )
    return {"stages": tuple(stages)}


def unquoted_choice(chosen: _Chosen, current: QuestionCase) -> _Chosen:
    return chosen.model_copy(update={"option": _unless_gone_from(current)(chosen.option)})


def _unless_gone_from(current: QuestionCase) -> Prose:
    """A hash stands in for a text that the case no longer has, so that different texts stay different."""
    present = {"", *map(normalise, current.own_texts())}

    def kept(text: str) -> str:
        is_safe = normalise(text) in present or _WITHHELD.fullmatch(text)
        return text if is_safe else f"[Withheld: {digest(normalise(text))}]"

    return kept
