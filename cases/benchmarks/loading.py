"""Reading a stored case, whatever its kind."""

from adjudication.benchmarks.explained.records import ExplainedCase, Explanation
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.tools.records import ToolCase
from adjudication.benchmarks.workup.records import WorkupCase
from cases.records import BaseCase

# What the editor starts a new case from.
BLANK_CASES: dict[str, BaseCase] = {
    "workup": WorkupCase(history="", diagnosis=""),
    "staged": StagedCase(history="", stages=(Stage(id="s1", question=""),)),
    "explained": ExplainedCase(history="", explanations=(Explanation(diagnosis=""),)),
    "tools": ToolCase(stages=(Stage(id="s1", question=""),)),
}
