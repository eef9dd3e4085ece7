"""The curator's work, where it meets readers' answers."""
