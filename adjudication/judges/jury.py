"""The jury's grades, which follow from its members' and are never stored. It needs no Django."""

from collections import Counter
from collections.abc import Collection, Mapping
from statistics import median_high, median_low

from adjudication.gold.case_data import QuestionKey
from adjudication.judges.verdicts import LlmGrades, remark_for
from adjudication.trajectories.records import Remark
from scoring.digests import digest
from scoring.judge_names import says_if_sure


def jury_version(versions: Mapping[str, str]) -> str:
    return f"majority of {', '.join(versions)}; {digest(sorted(versions.values()))[:8]}"


def jury_grades(members: Mapping[str, LlmGrades], on_a_scale: Collection[str]) -> LlmGrades:
    """``on_a_scale`` has the kinds of question whose answers have a middle."""
    by_case: dict[str, dict[QuestionKey, Remark]] = {}
    for case_id in dict.fromkeys(case_id for each in members.values() for case_id in each.by_case):
        said = {name: each.by_case.get(case_id, {}) for name, each in members.items()}
        by_case[case_id] = {}
        for key in dict.fromkeys(key for each in said.values() for key in each):
            votes = {name: vote for name, each in said.items() if (vote := remark_for(each, key))}
            if found := _decided(votes, len(members), has_middle=key.kind in on_a_scale):
                by_case[case_id][key] = found
    return LlmGrades(jury_version({name: each.version for name, each in members.items()}), by_case)


def _decided(votes: Mapping[str, Remark], seats: int, *, has_middle: bool) -> Remark | None:
    """A majority is of all seats, so that a member's silence never lets a minority decide."""
    scores = [each.score for each in votes.values()]
    ((score, count),) = Counter(scores).most_common(1)
    if 2 * count > seats:
        backers = ", ".join(name for name, each in votes.items() if each.score == score)
        reason = f"{count} of {seats} agree: {backers}."
    elif has_middle and len(votes) == seats and median_low(scores) == median_high(scores):
        score, count = median_low(scores), 0
        reason = f"No majority, so the middle of {', '.join(map(str, sorted(scores)))}."
    else:
        return None
    sure = count == seats and all(each.sure for name, each in votes.items() if says_if_sure(name))
    return next(iter(votes.values())).model_copy(update={"score": score, "sure": sure, "reason": reason})
