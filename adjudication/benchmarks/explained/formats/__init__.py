"""The files of explained differentials."""

from adjudication.benchmarks.explained.formats.dual_inf import DUAL_INF
from adjudication.benchmarks.explained.formats.open_xddx import OPEN_XDDX

CASE_FORMATS = (OPEN_XDDX,)
RUN_FORMATS = (DUAL_INF,)
