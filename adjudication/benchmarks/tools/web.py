from django.urls import include, path

from adjudication.benchmarks.tools import views
from adjudication.benchmarks.tools.markings import markings
from cases.benchmark_types import Pages

PAGES = Pages(
    markings=markings,
    urls=[
        path("p/<slug:slug>/", include(views.routes)),
        path("api/v1/projects/<slug:slug>/", include(views.endpoints)),
    ],
)
