"""Drafting a case from a pasted report: by rules, and then by a model if one is chosen."""
