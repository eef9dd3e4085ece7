"""From all that is on record about a case to its questions and gold.

It is plain Python, so that a release can be checked with the same code and no database.
"""
