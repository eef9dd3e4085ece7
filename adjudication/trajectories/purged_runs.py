"""What a purge would have made of a run's file, so that the same file again adds nothing."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel

from adjudication.trajectories.formats.run_file import ReadTrajectory, RunFile
from projects.models import Project
from projects.purged_text import Renaming, purged_texts

R = TypeVar("R", bound=BaseModel)


class RunCleaner:
    def __init__(self, project: Project, case_keys: Collection[str]) -> None:
        self.purged = purged_texts(project)
        self.case_key = Renaming(project, self.purged, case_keys)
        self.run_name = Renaming(project, self.purged, set(project.runs.values_list("name", flat=True)))

    def cleaned(self, file: RunFile) -> RunFile:
        purged, trajectories = self.purged, self.case_key.keys_of(file.trajectories)
        failures = self.case_key.keys_of(file.failures)
        return replace(
            file,
            settings=self._record(file.settings),
            trajectories={key: self._read(read) for key, read in trajectories.items()}
            if purged
            else trajectories,
            failures={key: purged.cleaned(error) for key, error in failures.items()},
            own_failures=set(map(self.case_key, file.own_failures)),
            extra=purged.cleaned(file.extra, "extra"),
        )

    def _read(self, read: ReadTrajectory) -> ReadTrajectory:
        verdicts = {judge: self._record(verdict) for judge, verdict in read.verdicts.items()}
        return ReadTrajectory(self._record(read.record), verdicts, self.purged.cleaned(read.extra, "extra"))

    def _record(self, record: R) -> R:
        data = record.model_dump(mode="json")
        return record if (cleaned := self.purged.cleaned(data)) is data else record.model_validate(cleaned)
