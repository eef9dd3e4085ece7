"""Explained differentials: diagnoses, each with the findings that support it."""
