"""Diagnostic workups: a model requests hidden evidence turn by turn, and names and locates the disease."""
