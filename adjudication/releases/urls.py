from django.urls import include, path

from adjudication.releases import api, views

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
    path("releases/", api.Releases.as_view(), name="api-releases"),
    path("releases/<str:version>/download/", api.Download.as_view(), name="api-download"),
    path("readiness/", api.Readiness.as_view(), name="api-readiness"),
    path("card/", api.Card.as_view(), name="api-card"),
    path("placements/", api.Placements.as_view(), name="api-placements"),
    path("faces/", api.Faces.as_view(), name="api-faces"),
    path("statement/", api.Statement.as_view(), name="api-statement"),
    path("imports/release/", api.ImportRelease.as_view(), name="api-import-release"),
    path("exports/cases/", api.ExportCases.as_view(), name="api-export-cases"),
    path("exports/training/", api.ExportTraining.as_view(), name="api-export-training"),
    path("runs/<int:number>/export/", api.ExportRun.as_view(), name="api-export-run"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
