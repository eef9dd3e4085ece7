"""Rows that can be derived again, kept for the queue and the list of cases."""
