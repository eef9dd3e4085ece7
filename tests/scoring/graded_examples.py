"""Reads the model-labelled rounds under ``graded_diagnoses/``."""

from pathlib import Path

from scoring.judging.reference import DiagnosisReference, Rubric

ROUNDS = sorted((Path(__file__).parent / "graded_diagnoses").glob("*.txt"))


def examples(path):
    """Each is a reference, an answer and the grade that it deserves."""
    for block in path.read_text(encoding="utf-8").split("\n= ")[1:]:
        diagnosis, *lines = block.strip().splitlines()
        fields = {key: text for key, _, text in (line.partition(" ") for line in lines)}
        reference = DiagnosisReference(
            diagnosis,
            tuple(fields["~"].split(" | ")) if "~" in fields else (),
            Rubric(tuple(fields.get(f"{grade}:", "") for grade in range(4))),
        )
        for grade in range(4):
            for answer in filter(None, fields.get(str(grade), "").split(" | ")):
                yield reference, answer, grade
