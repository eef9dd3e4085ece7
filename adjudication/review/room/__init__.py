"""What the reading room shows."""
