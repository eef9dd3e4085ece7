"""How each kind of benchmark is scored. It is plain Python, so that a release needs no database."""
