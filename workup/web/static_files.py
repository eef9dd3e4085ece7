"""Serving scripts and styles compressed, without a step that collects or compresses them beforehand."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from whitenoise.middleware import WhiteNoiseMiddleware  # type: ignore[import-untyped]

_TEXT = (".js", ".css", ".svg")


class _Gzip(GZipMiddleware):
    # The padding guards secrets, and these files hold none.
    max_random_bytes = 0


class StaticFilesMiddleware(WhiteNoiseMiddleware):  # type: ignore[misc]
    def serve(self, static_file: object, request: HttpRequest) -> HttpResponseBase:
        # Compressing makes the tag a weak one, which WhiteNoise would not recognise.
        if tag := request.META.get("HTTP_IF_NONE_MATCH"):
            request.META["HTTP_IF_NONE_MATCH"] = tag.removeprefix("W/")
        response: HttpResponseBase = super().serve(static_file, request)
        if request.method == "GET" and response.status_code == 200 and request.path.endswith(_TEXT):
            return _Gzip(self.get_response).process_response(request, response)
        return response
