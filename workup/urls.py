from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from cases.benchmark_types import benchmark_types
from workup import api_reference, errors, views
from workup.demo.sign_in import demo_sign_in

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error

urlpatterns = [
    path("", views.home, name="home"),
    path("healthz", views.healthz, name="healthz"),
    path("readyz", views.readyz, name="readyz"),
    path("demo/<str:token>/", demo_sign_in, name="demo-sign-in"),
    path("api/", api_reference.reference, name="api-reference"),
    path("api/agent.py", api_reference.example_client, name="example-client"),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("", include("projects.urls")),
    path("", include("cases.urls")),
    path("", include("adjudication.review.urls")),
    path("", include("adjudication.curation.urls")),
    path("", include("adjudication.episodes.urls")),
    path("", include("adjudication.judges.urls")),
    path("", include("adjudication.results.urls")),
    path("", include("adjudication.releases.urls")),
    path("", include("adjudication.purge.urls")),
    *(route for benchmark in benchmark_types() for route in benchmark.pages.urls),
]
