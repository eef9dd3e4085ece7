"""What an upload would do, shown before it is imported."""
