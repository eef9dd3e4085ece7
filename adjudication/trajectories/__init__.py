"""Runs, their turns, and the grades of automatic judges."""
