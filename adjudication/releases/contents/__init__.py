"""What a release holds besides its record. All of it is plain Python, and follows from the record."""
