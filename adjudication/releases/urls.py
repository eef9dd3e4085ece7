from django.urls import include, path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.releases.api")
views = ViewsIn("adjudication.releases.views")

pages = [
    path("releases/", views.releases, name="releases"),
    path("releases/cases/", views.place_cases, name="place-cases"),
    path("releases/statement/", views.statement, name="release-statement"),
    path("releases/card/", views.card_preview, name="card-preview"),
    path("releases/import/", views.upload, name="import-release"),
    path("releases/<str:version>/download/", views.download, name="download"),
    path("faces/", views.faces, name="faces"),
    path("exports/", views.exports, name="exports"),
    path("exports/cases/", views.download_export, {"what": "cases"}, name="export-cases"),
    path("exports/training/", views.download_export, {"what": "training"}, name="export-training"),
    path("runs/<int:number>/export/", views.download_run, name="export-run"),
]
endpoints = [
    path("releases/", api.Releases, name="api-releases"),
    path("releases/<str:version>/download/", api.Download, name="api-download"),
    path("readiness/", api.Readiness, name="api-readiness"),
    path("card/", api.Card, name="api-card"),
    path("placements/", api.Placements, name="api-placements"),
    path("faces/", api.Faces, name="api-faces"),
    path("statement/", api.Statement, name="api-statement"),
    path("imports/release/", api.ImportRelease, name="api-import-release"),
    path("exports/cases/", api.ExportCases, name="api-export-cases"),
    path("exports/training/", api.ExportTraining, name="api-export-training"),
    path("runs/<int:number>/export/", api.ExportRun, name="api-export-run"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
