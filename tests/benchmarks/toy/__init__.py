"""Triage, the smallest kind of benchmark. It is registered only by its test."""
