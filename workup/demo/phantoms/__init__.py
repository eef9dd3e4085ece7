"""Axial head phantoms, drawn from the outlines and signal tables in ``data/phantoms``."""
