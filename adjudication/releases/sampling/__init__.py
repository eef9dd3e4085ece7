"""Fewer reads: each run's reading plan, the score from its sample, and the audit of the judges."""
