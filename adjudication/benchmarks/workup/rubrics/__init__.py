"""A project's template for rubrics, and the check that a rubric fits its case."""
