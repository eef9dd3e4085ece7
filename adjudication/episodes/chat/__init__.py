"""Talks to OpenAI-compatible endpoints, for model runs and for the language-model judge."""
