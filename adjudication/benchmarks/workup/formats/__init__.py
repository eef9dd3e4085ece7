"""The files of workups: DDx-TRACE's, and a team's own spreadsheets."""

from adjudication.benchmarks.workup.formats.chat_log import CHAT_LOG
from adjudication.benchmarks.workup.formats.ddx_trace_cases import DDX_TRACE_CASES
from adjudication.benchmarks.workup.formats.ddx_trace_runs import DDX_TRACE_RUNS

CASE_FORMATS = (DDX_TRACE_CASES,)
# DDx-TRACE's comes last, since it takes any JSON.
RUN_FORMATS = (CHAT_LOG, DDX_TRACE_RUNS)
