from dataclasses import fields
from typing import Any

from django.core.management.base import CommandError, CommandParser

from adjudication.episodes.chat.faults import with_model
from adjudication.episodes.chat.options import IMAGE_DETAILS, ChatOptions, add_chat_arguments
from adjudication.episodes.forms import case_ids
from adjudication.episodes.model_runs import DEFAULT_CONCURRENCY, RunOptions, prepare_run
from adjudication.episodes.player import POINTS_HELP, REVEAL_HELP, choices_of_option
from adjudication.episodes.reports import run_report, summary_of
from adjudication.episodes.runner import play_run
from adjudication.results.depth_option import add_depth_argument, apply_depth, check_depth, show_costs_of
from adjudication.trajectories.runs import recorded_runs
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.protocol import REVEAL_RULES

_RESUME = "Finished turns are kept. Repeat the command to resume."


class Command(WorkupCommand):
    help = "Play a model behind an OpenAI-compatible endpoint through the cases. Repeat it to resume."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--model", required=True, help="As the endpoint names it.")
        parser.add_argument("--endpoint", default="", help="Its name. Needed if there are several.")
        for option, default in (("setting", "official"), ("strategy", "")):
            choices, use = choices_of_option(option)
            parser.add_argument(f"--{option}", default=default, choices=choices, help=use)
        parser.add_argument("--name", default="", help="By default, the model and setting.")
        parser.add_argument("--cases", action="append", default=[], metavar="ID,ID", help="Only these cases.")
        parser.add_argument("--release", default="", metavar="VERSION", help="Use the cases of this release.")
        parser.add_argument("--points", action="store_true", help=POINTS_HELP)
        parser.add_argument("--reveal", choices=list(REVEAL_RULES), default="", help=REVEAL_HELP)
        parser.add_argument("--limit", type=int, metavar="N", help="Only the first N cases.")
        parser.add_argument("--seed", type=int, help="For the endpoint, and for a random order.")
        parser.add_argument(
            "--concurrency", type=int, help=f"Cases at once; {DEFAULT_CONCURRENCY} by default."
        )
        add_depth_argument(parser)
        add_chat_arguments(parser)
        parser.add_argument("--image-detail", choices=IMAGE_DETAILS, help="Sent with each image.")
        parser.add_argument(
            "--retry-failed", action="store_true", help="Give the model's own failures a second chance too."
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        project = self._project = find_project(options["project"])
        check_depth(project, options["depth"])
        options["chat"] = ChatOptions.taken_from(options)
        given = {field.name: options[field.name] for field in fields(RunOptions)}
        play = prepare_run(project, RunOptions(cases=case_ids(given.pop("cases")), **given))
        self._numbers = apply_depth(project, [play.run.name], options["depth"])
        model = play.run.settings.model
        try:
            play_run(play, progress, lambda trouble: self.warn(with_model(trouble, model)))
        except InputError as error:
            raise InputError(f"{with_model(str(error), model)} {_RESUME}") from None
        except KeyboardInterrupt:
            raise CommandError(f"Interrupted. {_RESUME}", returncode=130) from None
        report = run_report(recorded_runs(project).get(pk=play.pk))
        warnings = [f"Case {case} failed. {error}" for case, error in report["failures"].items()]
        return report | {"summary": summary_of(report), "warnings": warnings}

    def show(self, report: Report) -> None:
        super().show(report)
        if report["missing"]:
            higher = " with a higher --max-tokens" if report["needs_higher_limit"] else ""
            self.stdout.write(f"Repeat the command{higher} to play what is missing.")
        if report["finished"]:
            self.stdout.write("`workup score` gives its scores.")
            show_costs_of(self, self._project, self._numbers)
