"""Staged questions: multiple choice that follows a patient's course."""
