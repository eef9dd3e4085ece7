"""Backups: the database, the stored files and the secret key in one zip, whichever servers hold them."""
