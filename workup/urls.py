from importlib.util import find_spec

from django.urls import include, path

from cases.benchmark_types import REGISTRY
from projects.lazy_views import ViewsIn
from workup import errors, views
from workup.demo.sign_in import demo_sign_in

api_reference = ViewsIn("workup.api_reference")
spectacular = ViewsIn("drf_spectacular.views")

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
    path("api/v1/schema/", spectacular.SpectacularAPIView, name="api-schema"),
    path("", include("projects.urls")),
    path("", include("cases.urls")),
    path("", include("adjudication.review.urls")),
    path("", include("adjudication.curation.urls")),
    path("", include("adjudication.episodes.urls")),
    path("", include("adjudication.drafting.urls")),
    path("", include("adjudication.judges.urls")),
    path("", include("adjudication.results.urls")),
    path("", include("adjudication.releases.urls")),
    path("", include("adjudication.purge.urls")),
    *(path("", include(f"{kind}.urls")) for kind in REGISTRY.values() if find_spec(f"{kind}.urls")),
]
