"""Trajectories, their review, and releases."""
