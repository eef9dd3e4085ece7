"""Scores, the leaderboard, reading plans and progress."""
