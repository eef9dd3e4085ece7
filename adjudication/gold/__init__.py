"""Kinds of question, and deriving gold from their answers, without Django."""
