"""The judges that a project has, which of them sit on its jury, and their grades."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adjudication.judges.jury import jury_grades, jury_version
from adjudication.judges.models import Cases, LlmJudge, grades_by
from adjudication.judges.verdicts import JUDGE_NAMES, LlmGrades
from cases.revisions import benchmark_of
from projects import audit
from projects.models import Member, Project
from projects.purged_text import purged_texts
from projects.transactions import writing
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.judge_names import JURY, checked_name

_FEWEST_SEATS = 2


@dataclass(frozen=True)
class Panel:
    # Every version of every judge, oldest first.
    history: Sequence[LlmJudge]

    @classmethod
    def of(cls, project: Project) -> "Panel":
        return cls(list(project.llm_judges.order_by("pk")))

    @cached_property
    def latest(self) -> dict[str, LlmJudge]:
        return dict(sorted({each.key: each for each in self.history if each.key != JURY}.items()))

    @cached_property
    def judges(self) -> dict[str, LlmJudge]:
        """Those in force that have grades of their own."""
        return {key: each for key, each in self.latest.items() if not each.withdrawn_because}

    @cached_property
    def chosen(self) -> list[str]:
        """Empty while the jury is every named language model."""
        choices = [each.options["members"] for each in self.history if each.key == JURY]
        return choices[-1] if choices else []

    @property
    def jury_choices(self) -> int:
        """The version of that choice."""
        return sum(each.key == JURY for each in self.history)

    @cached_property
    def seated(self) -> dict[str, LlmJudge]:
        """One judge under two names has one seat."""
        called = self.chosen or [name for name in self.judges if name.startswith("llm:")]
        distinct: dict[str, LlmJudge] = {}
        for name in filter(self.judges.__contains__, called):
            distinct.setdefault(self.judges[name].identity, self.judges[name])
        return {each.key: each for each in distinct.values()} if len(distinct) >= _FEWEST_SEATS else {}

    @property
    def named(self) -> list[str]:
        return [*(name for name in self.judges if name != "llm"), *[JURY] * bool(self.seated)]

    def key_of(self, typed: str) -> str:
        """A name will do without its `llm:` or `imported:`, if only one judge has it."""
        keys = [key for key, each in self.latest.items() if each.name and each.name == typed]
        keys = [key for key in keys if key in self.judges] or keys
        return keys[0] if len(keys) == 1 and typed not in self.latest else typed

    def described(self) -> dict[str, Any]:
        versions = {name: each.version for name, each in self.seated.items()}
        return {
            "judges": [
                {
                    "judge": name,
                    "version": judge.version,
                    "instructions": judge.instructions,
                    "earlier_versions": list(
                        dict.fromkeys(
                            each.version
                            for each in self.history
                            if each.key == name and each.version != judge.version
                        )
                    ),
                }
                for name, judge in self.judges.items()
            ],
            "withdrawn": [
                {"judge": name, "version": each.version, "reason": each.withdrawn_because}
                for name, each in self.latest.items()
                if each.withdrawn_because
            ],
            "jury": {
                "chosen": self.chosen,
                "members": list(versions),
                "judge_version": jury_version(versions) if versions else None,
                "version": self.jury_choices,
            },
        }


def current_grades(
    project: Project, cases: Cases | None = None, judges: Collection[str] | None = None
) -> LlmGrades:
    """Those of `llm` and of the team's own judges, or else only of ``judges``."""
    panel = Panel.of(project)
    wanted = {"llm", *panel.named} if judges is None else set(judges)
    seated = panel.seated if JURY in wanted else {}
    found = {
        name: grades_by(each, cases) for name, each in panel.judges.items() if name in {*wanted, *seated}
    }
    if seated:
        own = benchmark_of(project).judges
        on_a_scale = (
            [each.kind.name for each in own.audit.questions if not each.options] if own and own.audit else []
        )
        found[JURY] = jury_grades({name: found[name] for name in seated}, on_a_scale)
    llm = found.pop("llm", LlmGrades())
    return LlmGrades(llm.version, llm.by_case, {name: each for name, each in found.items() if name in wanted})


def check_judge(project: Project, judge: str) -> None:
    if judge in JUDGE_NAMES or judge in (named := Panel.of(project).named):
        return
    if judge == JURY:
        raise InputError("There is no jury yet. It takes two different judges: name them, or choose them.")
    raise InputError(f"“{judge[:100]}” is not a judge. Choose one of: {', '.join([*JUDGE_NAMES, *named])}.")


def usable_name(project: Project, source: str, typed: str) -> str:
    name = checked_name(source, typed)
    if purged_texts(project).found_in(name):
        raise InputError("The judge's name holds a text that was purged from this project. Choose another.")
    for other in Panel.of(project).judges.values():
        if other.source == source and other.name != name and other.name.lower() == name.lower():
            raise InputError(f"There is a judge {other.key} already. Write its name so, or choose another.")
    return name


def set_jury(
    project: Project, members: Sequence[str], *, by: Member | None = None, seen: int | None = None
) -> dict[str, Any]:
    """Without members, it is every named language model again."""
    with writing(project):
        panel = Panel.of(project)
        chosen = sorted({panel.key_of(name) for name in members})
        if chosen != panel.chosen:
            if seen not in (None, panel.jury_choices):
                raise StaleError("Somebody has changed the jury meanwhile. Look at it, and choose again.")
            _check_members(panel, chosen)
            project.llm_judges.create(source=JURY, prompt_version=0, options={"members": chosen})
            audit.record(project, by, "jury.chosen", "Chose the jury's members")
        return Panel.of(project).described()


def _check_members(panel: Panel, chosen: Sequence[str]) -> None:
    seats: dict[str, str] = {}
    for name in chosen:
        if name not in panel.judges:
            among = ", ".join(panel.judges) or "none yet"
            raise InputError(f"“{name[:100]}” cannot sit on the jury. Those that can: {among}.")
        if (first := seats.setdefault(panel.judges[name].identity, name)) != name:
            raise InputError(f"{first} and {name} are one judge under two names. Choose one of them.")
    if 0 < len(seats) < _FEWEST_SEATS:
        raise InputError("A jury takes at least two judges. With three, it is never tied.")
