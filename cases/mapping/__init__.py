"""A team's own files of cases, JSON or sheets, whose fields are mapped to those of a case."""
