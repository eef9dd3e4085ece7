"""Automatic grading, imported grades, and the audit of judges."""
