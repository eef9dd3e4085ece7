from django.urls import path

from adjudication.releases import api, views
from adjudication.releases.purging.api import Purge
from adjudication.releases.purging.views import purge_page

urlpatterns = [
    path("p/<slug:slug>/results/", views.results, name="results"),
    path("p/<slug:slug>/results/<int:number>/", views.run_results, name="run-results"),
    path("p/<slug:slug>/releases/", views.releases, name="releases"),
    path("p/<slug:slug>/releases/<str:version>/download/", views.download, name="download"),
    path("p/<slug:slug>/purge/", purge_page, name="purge"),
    path("api/v1/projects/<slug:slug>/purge/", Purge.as_view(), name="api-purge"),
    path("api/v1/projects/<slug:slug>/scores/", api.Scores.as_view(), name="api-scores"),
    path("api/v1/projects/<slug:slug>/releases/", api.Releases.as_view(), name="api-releases"),
    path(
        "api/v1/projects/<slug:slug>/releases/<str:version>/download/",
        api.Download.as_view(),
        name="api-download",
    ),
]
