from django.urls import path

from projects.lazy_views import ViewsIn

views = ViewsIn("adjudication.benchmarks.tools.views")

urlpatterns = [
    path("p/<slug:slug>/measurement-rules/", views.measurement_rules, name="measurement-rules"),
    path(
        "api/v1/projects/<slug:slug>/measurement-rules/", views.MeasurementRules, name="api-measurement-rules"
    ),
]
