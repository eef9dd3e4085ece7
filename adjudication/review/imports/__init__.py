"""Importing cases, and spreadsheets of answers."""
