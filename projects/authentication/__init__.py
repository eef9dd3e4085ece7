"""Proving who one is: by password, second factor, outside provider or API token.

It is Django's own, with PyOTP and Authlib. django-allauth is built around mail addresses and open sign-up,
and cost each web process 14 MB in a trial.
"""
