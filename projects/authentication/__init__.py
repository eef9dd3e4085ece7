"""Proving who one is: by password, second factor, outside provider or API token."""
