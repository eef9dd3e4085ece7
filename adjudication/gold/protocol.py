"""The part of a protocol that rests on the kind of benchmark: which optional questions it asks.

A project has a protocol before it has a kind. So any protocol may name the default kind's questions.
"""

from functools import cache
from typing import Any, Literal, cast

from pydantic import create_model

from adjudication.gold.own_kinds import checked_questions
from cases.benchmark_types import DEFAULT_KIND, BenchmarkType, benchmark_type
from scoring.protocol import ProtocolSettings


def optional_questions(benchmark: BenchmarkType) -> tuple[str, ...]:
    """All that ``case_kinds`` may name."""
    kinds = (*benchmark_type(DEFAULT_KIND).questions, *benchmark.questions)
    return tuple(dict.fromkeys(kind.name for kind in kinds if kind.optional))


def first_case_kinds() -> tuple[str, ...]:
    """What a new project's protocol asks."""
    kinds = benchmark_type(DEFAULT_KIND).questions
    return tuple(kind.name for kind in kinds if kind.optional and kind.asked_by_default)


@cache
def settings_model(benchmark: BenchmarkType) -> type[ProtocolSettings]:
    """The settings with ``case_kinds`` spelt out, for a release's schema and for checking."""
    names = cast(Any, Literal)[optional_questions(benchmark)]
    case_kinds: Any = cast(Any, tuple)[names, ...], first_case_kinds()
    return create_model(ProtocolSettings.__name__, __base__=ProtocolSettings, case_kinds=case_kinds)


def checked_settings(values: object, benchmark: BenchmarkType) -> ProtocolSettings:
    """For settings from outside. It raises ValidationError, or InputError for the lead's own questions."""
    settings = dict(settings_model(benchmark).model_validate(values))
    return ProtocolSettings.model_validate(
        settings | {"questions": checked_questions(settings["questions"], benchmark)}
    )
