"""Views that are imported at their first request.

Django needs every route in order to write one link. If the routes imported their views, the site would load
all of its code and libraries before its first page, and carry the API's though nobody called it.
"""

import threading
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase

# Two threads that enter one package by different modules can deadlock.
importing = threading.Lock()


class LazyView:
    def __init__(self, address: str) -> None:
        self.address = address

    @cached_property
    def view(self) -> Any:
        with importing:
            found = resolve_name(self.address)
        return found.as_view() if hasattr(found, "as_view") else found

    def __call__(self, request: HttpRequest, /, **arguments: object) -> HttpResponseBase:
        response: HttpResponseBase = self.view(request, **arguments)
        return response

    def __getattr__(self, name: str) -> Any:
        """Such as `csrf_exempt`. Django's resolver asks every view for the others, merely to name it."""
        if name in ("view", "view_class") or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.view, name)


class ViewsIn:
    """Stands for a module in a list of routes. Its classes need no `as_view()`."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> LazyView:
        return LazyView(f"{self._module}:{name}")
