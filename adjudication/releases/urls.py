from django.urls import path

from adjudication.releases import api, views

urlpatterns = [
    path("p/<slug:slug>/results/", views.results, name="results"),
    path("p/<slug:slug>/results/<int:number>/", views.run_results, name="run-results"),
    path("p/<slug:slug>/releases/", views.releases, name="releases"),
    path("p/<slug:slug>/releases/<str:version>/download/", views.download, name="download"),
    path("api/v1/projects/<slug:slug>/scores/", api.Scores.as_view(), name="api-scores"),
    path("api/v1/projects/<slug:slug>/releases/", api.Releases.as_view(), name="api-releases"),
    path(
        "api/v1/projects/<slug:slug>/releases/<str:version>/download/",
        api.Download.as_view(),
        name="api-download",
    ),
]
