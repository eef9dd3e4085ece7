"""The forms behind the case editor."""
