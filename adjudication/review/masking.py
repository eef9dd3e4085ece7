"""Hiding models' names inside what the models wrote."""

import re
from collections.abc import Callable

from adjudication.trajectories.runs import published_runs
from projects.models import Project

Mask = Callable[[str], str]


def name_mask(project: Project) -> Mask:
    names = {run.settings.model for run in published_runs(project)}
    # "openai/gpt-5" calls itself "GPT-5". A name of one or two letters would mask ordinary text.
    names = {form for name in names for form in (name, name.rpartition("/")[2]) if len(form) > 2}
    forms = [
        "[-_ ]?".join(map(re.escape, re.split(r"[-_ ]", name)))
        for name in sorted(names, key=len, reverse=True)
    ]
    if not forms:
        return str
    pattern = re.compile(rf"(?<!\w)({'|'.join(forms)})(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub("[model]", text)
