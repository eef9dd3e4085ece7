"""Rule 1: what a person may see of answers, references, models' names and pictures."""
