"""Preparing and reminding those who read."""
