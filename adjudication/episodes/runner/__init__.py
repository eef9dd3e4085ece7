"""Plays a model behind an OpenAI-compatible endpoint through a project's cases."""
