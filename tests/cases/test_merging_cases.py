"""Random edits by two curators, in every kind of case."""

import random
import re

import pytest

from adjudication.benchmarks.explained.records import ExplainedCase, Explanation, Finding
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.tools.records import ToolCase
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.curation.forms import form_for
from cases import edits
from cases.evidence import Evidence, Picture
from cases.merging import merge
from cases.records import last_number


def words(record):
    return set(re.findall(r"w\d{12}", record.model_dump_json()))


@pytest.mark.parametrize("kind", [WorkupCase, StagedCase, ToolCase, ExplainedCase])
def test_every_addition_and_removal_of_both_holds_unless_they_are_asked(kind):
    chance = random.Random(kind.__name__)

    def word():
        return f"w{chance.randrange(10**11, 10**12)}"

    def changed(parts, change):
        place = chance.randrange(len(parts) or 1)
        return tuple(p.model_copy(update=change(p)) if at == place else p for at, p in enumerate(parts))

    def acted(case, action, targets):
        number = max(last_number([case]) + 1, 9)
        return form_for(None, "", case).acted(case, action, chance.choice([*targets, ""]), number)

    def edited(case):
        unit, fresh = chance.choice([*case.keys, "u1"]), f"u{max(last_number([case]) + 1, 9)}"
        updates = [
            {"history": f"{case.history} Then {word()}."},
            {"answer" if kind is ToolCase else "diagnosis": word()},
            {"tags": (*case.tags[chance.randrange(2) :], word())},
            {"evidence": changed(case.evidence, lambda each: {"findings": (*each.findings, word())})},
            {"evidence": changed(case.evidence, lambda each: {"rank": float(chance.randrange(3))})},
        ]
        results = [
            edits.without_unit(case, unit),
            edits.with_changed_unit(edits.with_new_unit(case, fresh), fresh, text=word()),
        ]
        if kind in (StagedCase, ToolCase):
            updates += [
                {"stages": changed(case.stages, lambda each: {"question": word()})},
                {"stages": changed(case.stages, lambda each: {"options": each.options | {"C": word()}})},
                {"stages": changed(case.stages, lambda each: {"key": "B"})},
            ]
            results += [acted(case, action, case.own_ids()) for action in ("stage-up", "remove-stage")]
        if kind is StagedCase:
            results.append(acted(case, "add-stage", []))
        if kind is ExplainedCase:
            listed = case.explanations
            updates += [
                {"explanations": (*listed, Explanation(diagnosis=word()))},
                {"explanations": changed(listed, lambda each: {"diagnosis": word()})},
                {
                    "explanations": changed(
                        listed, lambda e: {"findings": (*e.findings, Finding(text=word()))}
                    )
                },
            ]
            results.append(acted(case, "remove-diagnosis", "12"))
        return chance.choice([*results, *(case.model_copy(update=update) for update in updates)])

    own = {
        "stages": [
            Stage(
                id=f"s{n}", question=word(), options={"A": word(), "B": word()}, key="A", evidence=[f"u{n}"]
            )
            for n in (1, 2)
        ],
        "explanations": [Explanation(diagnosis=word(), findings=[Finding(text=word())]) for _ in range(2)],
    }
    base = kind(
        history=f"At first {word()}.",
        diagnosis=word(),
        tags=[word()],
        evidence=[Evidence(id=f"u{n}", key=f"Figure {n}", text=word()) for n in (1, 2, 3)],
        **{name: parts for name, parts in own.items() if name in kind.model_fields},
    )
    clean = 0
    for _ in range(100):
        mine, theirs = (edited(edited(edited(base))) for _ in range(2))
        old, my, their = map(words, (base, mine, theirs))
        record, clashes = merge(base, mine, theirs)
        assert my - old <= words(record)
        assert their - old <= words(merge(base, mine, theirs, [clash.id for clash in clashes]).record)
        assert len(record.keys) == len(record.evidence)
        if not clashes:
            clean += 1
            assert words(record) == (my & their) | (my - old) | (their - old)
    assert clean > 30


def test_a_clash_over_pictures_shows_them_unless_they_are_withheld():
    def case(*letters):
        pictures = [Picture(name="a.png", sha256=letter * 64) for letter in letters]
        unit = Evidence(id="u1", key="Figure 1", pictures=pictures)
        return WorkupCase(history="A fall.", diagnosis="Contusion", evidence=[unit])

    (clash,) = merge(case("a"), case("a", "b"), case("c")).clashes
    assert (clash.change.before, clash.change.after) == ("1 picture", "2 pictures")
    shown = clash.change.as_shown({"a" * 64: "d" * 64}, {"c" * 64}).pictures
    assert [(each.is_after, each.sha256[:1]) for each in shown] == [(False, ""), (True, "d"), (True, "b")]
