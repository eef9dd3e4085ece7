"""Cases, their evidence and their revisions."""
