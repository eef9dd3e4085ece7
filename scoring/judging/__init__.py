"""The offline rule judge: grades from 0 to 3 for diagnoses, locations and final lists."""
