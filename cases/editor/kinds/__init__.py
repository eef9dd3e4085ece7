"""What the editor does for each kind of case."""
