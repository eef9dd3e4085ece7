"""The questions that physicians are asked about a workup."""

from adjudication.benchmarks.workup.questions.case import CASE_QUESTIONS
from adjudication.benchmarks.workup.questions.lesion import LESION
from adjudication.benchmarks.workup.questions.point import POINT_HIT
from adjudication.benchmarks.workup.questions.trajectory import TRAJECTORY_QUESTIONS
from adjudication.benchmarks.workup.questions.wording import WORDING_QUESTIONS

QUESTIONS = (*CASE_QUESTIONS, *WORDING_QUESTIONS, LESION, *TRAJECTORY_QUESTIONS, POINT_HIT)
