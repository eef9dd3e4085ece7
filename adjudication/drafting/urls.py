from django.urls import path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.drafting.api")
views = ViewsIn("adjudication.drafting.views")

urlpatterns = [
    path("p/<slug:slug>/import/report/", views.paste_report, name="paste-report"),
    path("p/<slug:slug>/import/report/<int:job_id>/", views.drafting, name="drafting"),
    path("api/v1/projects/<slug:slug>/imports/report/", api.ImportReport, name="api-import-report"),
]
