"""Importing raters' workbooks as teams keep them, with the cases, runs and questions that they hold."""
