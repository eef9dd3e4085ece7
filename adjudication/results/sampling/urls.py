from django.urls import path

from adjudication.results.sampling import api, views

routes = [
    path("p/<slug:slug>/plans/", views.plans, name="reading-plans"),
    path("api/v1/projects/<slug:slug>/plans/", api.Plans.as_view(), name="api-reading-plans"),
]
