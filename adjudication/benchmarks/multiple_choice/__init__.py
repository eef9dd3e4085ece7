"""What the kinds with multiple-choice questions share. It is no kind itself."""
