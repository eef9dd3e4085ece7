"""The API for imports, gold, assignments, checks and training."""
