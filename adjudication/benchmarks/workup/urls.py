from django.urls import path

from projects.lazy_views import ViewsIn

views = ViewsIn("adjudication.benchmarks.workup.views")

urlpatterns = [
    path("p/<slug:slug>/drafts/<int:draft_id>/try-request/", views.try_request, name="try-request")
]
