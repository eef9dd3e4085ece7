"""Proving who one is: passwords, second factors, outside providers, and how long a session lasts."""
