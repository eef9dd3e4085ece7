"""Freezing, verifying and importing releases, and exports."""
