"""Releases lie above results, and yet a page of results may show one's board."""

from django.dispatch import Signal

# Sent by a project, with `version`, `judge` and `held_out`. Its one receiver returns the board.
release_board_wanted = Signal()
