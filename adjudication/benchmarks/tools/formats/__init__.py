"""The files of tool-using agents."""

from adjudication.benchmarks.tools.formats.agent_log import AGENT_LOG
from adjudication.benchmarks.tools.formats.chest_agent_bench import CHEST_AGENT_BENCH

CASE_FORMATS = (CHEST_AGENT_BENCH,)
RUN_FORMATS = (AGENT_LOG,)
