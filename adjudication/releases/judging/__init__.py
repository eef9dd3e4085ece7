"""Workup's own automatic judges, `rules` and `llm`, applied to a project's trajectories."""
