"""Backups of the embedded set-up: the database, the stored files and the secret key in one zip."""
