"""Anatomy for the location judge: the hierarchy, and how a written site is read."""
