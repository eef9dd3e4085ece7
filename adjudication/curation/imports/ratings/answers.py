"""Turning raters' cells into rows of a Reads sheet, and storing those in which nothing conflicts."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from adjudication.curation.imports.ratings.contents import Rating, refuse
from adjudication.curation.imports.ratings.question_proposals import NO_ANSWER
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import QuestionKind
from adjudication.review.loading import case_gold
from adjudication.review.project_kinds import kinds_of
from adjudication.review.reads_import import import_rows
from adjudication.review.reads_plan import ImportPlan, PlannedRow
from adjudication.review.reads_sheet import CellRow, SheetRow
from adjudication.trajectories.models import Trajectory
from adjudication.trajectories.runs import published_runs
from cases.revisions import published_cases
from projects.models import Member, Project
from scoring.gold import Gold, State, settle
from scoring.protocol import DEPTHS
from scoring.text import normalise
from scoring.wording import count_of, some_of


class AnswerImport:
    """Use it inside ``writing``, once the cases, runs and questions are there."""

    def __init__(self, project: Project, by: Member | None) -> None:
        self.project, self.by = project, by
        self.counts, self.warnings = Counter[str](), list[str]()
        self._kept: list[PlannedRow] = []
        self._kinds = kinds_of(project)
        self._runs = dict(published_runs(project).values_list("name", "number"))
        played = Trajectory.objects.filter(run__in=published_runs(project))
        self._played = set(played.values_list("run__name", "case__key"))
        cases = {case.key: case for case in published_cases(project).select_related("current", "project")}
        self._gold = cache(lambda key: case_gold(cases[key]))

    def store(self, ratings: Sequence[Rating]) -> None:
        """Case questions go first, since grades rest on them, and answers before the rulings on them."""
        kept = self._kept
        self._files = {each.cell.place: each.file for each in ratings}
        for phase in ("case", "trajectory"):
            for is_ruling in (False, True):
                some = [
                    r for r in ratings if (self._kinds[r.question].phase, r.is_ruling) == (phase, is_ruling)
                ]
                planned = self._distinct(self._rows(some)) if some else []
                if planned := self._on_disputes(planned) if is_ruling else planned:
                    report = import_rows(self.project, [each.row for each in planned], by=self.by)
                    self.counts.update(answers=report["answers"], rulings=report["rulings"])
                    self.warnings += report["warnings"]
                    self._gold.cache_clear()
                    kept += planned
        self._note_what_is_left(kept)

    def labels(self) -> list[Label]:
        """Of the questions that were stored, each once."""
        found = {(each.case_id, each.key): self._label(each) for each in self._kept}
        return [label for label in found.values() if label and label.kind.makes_gold]

    def _rows(self, ratings: Sequence[Rating]) -> list[SheetRow]:
        rows: list[SheetRow] = []
        conflicts = []
        for rating in ratings:
            kind, cell = self._kinds[rating.question], rating.cell
            if rating.is_ruling and not kind.makes_gold:
                self.warnings.append(f"{cell.place} was left out, since nobody rules on {kind.name}.")
            elif kind.phase == "trajectory" and not rating.run:
                conflicts.append(f"{cell.sheet}: {kind.name} is about a model. Say which run was rated.")
            elif kind.phase == "trajectory" and (rating.run, rating.case_id) not in self._played:
                conflicts.append(
                    f"{cell.place}: the project has nothing of this run on case {rating.case_id}. "
                    "Check the run's name, import the run first, or give its conversation or final answer."
                )
            else:
                is_none = NO_ANSWER.fullmatch(normalise(cell.text)) and not (
                    kind.own and normalise(cell.text) in map(normalise, kind.own.options)
                )
                value, subject = "cannot judge" if is_none else cell.text, self._subject(rating, kind)
                said = (kind, subject, value, rating.is_ruling, rating.note)
                rows.append(CellRow(cell.place, rating.case_id, rating.person, *said))
        refuse(conflicts)
        return rows

    def _subject(self, rating: Rating, kind: QuestionKind) -> str:
        if kind.phase == "case":
            return "" if kind.own and kind.own.about == "case" else rating.subject
        if kind.free_subject:
            return _final_words(self._gold(rating.case_id), kind, self._runs[rating.run])
        return rating.run if kind.about == "trajectory" else f"{rating.run} | {rating.subject}"

    def _distinct(self, rows: list[SheetRow]) -> list[PlannedRow]:
        """In a Reads sheet a later row corrects an earlier one. Here neither is known to be the later."""
        plan = ImportPlan(self.project, rows)
        plan.work_out()
        first: dict[object, PlannedRow] = {}
        conflicts, repeats = [], []
        planned = plan.all_rows()
        current = {each.row.place for each in planned}
        self._warn(
            "Left out, since they were imported before and their case or question has changed since",
            [row.place for row in rows if row.place not in current],
        )
        for each in planned:
            was = first.setdefault((each.case_id, each.key, each.row.is_ruling or each.person), each)
            if not each.says(was.value, was.flags):
                conflicts.append(self._contradiction(each.row, was.row))
            elif was is not each:
                repeats.append(f"{each.row.place} (as {was.row.place})")
        refuse(conflicts)
        self._warn("Counted once, since the row comes twice or two models said the same", repeats)
        return list(first.values())

    def _contradiction(self, one: SheetRow, other: SheetRow) -> str:
        cause = "The row comes twice, or two models said the same. Make them agree."
        if self._files[one.place] != self._files[other.place] and one.person == other.person:
            cause = (
                f"Both count as {one.person}'s. If one file corrects the other, remove the older. "
                "If they are two people's, say whose each is."
            )
        cells = f"{one.place} and {other.place}"
        return f"{cells} give different answers to one question of case {one.case_id}. {cause}"

    def _label(self, each: PlannedRow) -> Label | None:
        return self._gold(each.row.case_id).labels.get((each.key.kind, each.key.subject))

    def _on_disputes(self, rulings: list[PlannedRow]) -> list[PlannedRow]:
        """A tie-breaker who fills in a whole row does not overrule readers who agree."""
        needless = {each.row.place for each in rulings if _readers_agree(self._label(each))}
        self._warn("Rulings left out, since the readers agree", sorted(needless))
        return [each for each in rulings if each.row.place not in needless]

    def _note_what_is_left(self, kept: list[PlannedRow]) -> None:
        labels = {(each.case_id, each.key): (each.row.place, self._label(each)) for each in kept}
        found = [(place, label) for place, label in labels.values() if label and label.kind.makes_gold]
        ruled = [(place, label) for place, label in found if label.gold.ruling]
        self._warn(
            "Readers agree, but a ruling that the project already has counts. Rule again on the case's page",
            [
                place
                for place, label in ruled
                if _readers_agree(label) and _without_ruling(label).value != label.gold.value
            ],
        )
        self._warn(
            "Rulings that count, though the readers' answers are not all in",
            [place for place, label in ruled if _without_ruling(label).state is State.OPEN],
        )
        states = Counter(label.gold.state for _, label in found)
        if lone := states[State.OPEN]:
            self.warnings.append(
                f"Too few answers to settle {count_of(lone, 'question')}. Those answers are kept, and wait "
                "for another reader. To settle them as they are, set one reader per question under Protocol."
            )
        self._warn(
            "Disputes that wait for a ruling",
            [place for place, label in found if label.gold.state is State.DISPUTED],
        )

    def _warn(self, what: str, places: Sequence[str]) -> None:
        if places:
            self.warnings.append(f"{what} ({len(places):,}): {some_of(places, 5)}.")


def _final_words(gold: CaseGold, kind: QuestionKind, run: int) -> str:
    """What of this run's last turn the question grades. Its leading entry is asked at the least depth."""
    subjects = (
        each for label in gold.labels.values() if label.kind.name == kind.name for each in label.subjects
    )
    own = [each for each in subjects if each.trajectory and each.trajectory.run == run and each.depth]
    best = min(own, key=lambda each: (-(each.turn or 0), DEPTHS.index(each.depth)), default=None)
    return best.text if best else ""


def _without_ruling(label: Label) -> Gold:
    return settle(label.kind.value_type, label.gold.answers, (), [label.gold.rule])


def _readers_agree(label: Label | None) -> bool:
    if label is None or len(label.gold.answers) < 2 or label.gold.objection:
        return False
    return _without_ruling(label).state is State.AGREED
