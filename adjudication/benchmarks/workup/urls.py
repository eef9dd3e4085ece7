from django.urls import path

from projects.lazy_views import ViewsIn

views = ViewsIn("adjudication.benchmarks.workup.views")

template_views = ViewsIn("adjudication.benchmarks.workup.rubrics.views")
template_api = ViewsIn("adjudication.benchmarks.workup.rubrics.api")

urlpatterns = [
    path("p/<slug:slug>/rubric-template/", template_views.rubric_template, name="rubric-template"),
    path("api/v1/projects/<slug:slug>/rubric-template/", template_api.Template, name="api-rubric-template"),
    path("p/<slug:slug>/drafts/<int:draft_id>/try-request/", views.try_request, name="try-request"),
]
