"""Searching stored pictures and stacks for burned-in text, and what follows from that text."""
