from django.urls import include, path

from adjudication.releases.publishing import api, face_views, views

pages = [
    path("", views.releases, name="releases"),
    path("cases/", views.place_cases, name="place-cases"),
    path("statement/", views.statement, name="release-statement"),
    path("card/", views.card_preview, name="card-preview"),
    path("import/", views.upload, name="import-release"),
    path("<str:version>/download/", views.download, name="download"),
]
endpoints = [
    path("releases/", api.Releases.as_view(), name="api-releases"),
    path("releases/<str:version>/download/", api.Download.as_view(), name="api-download"),
    path("readiness/", api.Readiness.as_view(), name="api-readiness"),
    path("card/", api.Card.as_view(), name="api-card"),
    path("placements/", api.Placements.as_view(), name="api-placements"),
    path("faces/", face_views.Faces.as_view(), name="api-faces"),
    path("statement/", api.Statement.as_view(), name="api-statement"),
    path("imports/release/", api.ImportRelease.as_view(), name="api-import-release"),
]
routes = [
    path("p/<slug:slug>/releases/", include(pages)),
    path("p/<slug:slug>/faces/", face_views.faces, name="faces"),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
