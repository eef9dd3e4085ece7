from django.urls import path

from adjudication.purge import api, views

urlpatterns = [
    path("p/<slug:slug>/purge/", views.purge_page, name="purge"),
    path("api/v1/projects/<slug:slug>/purge/", api.Purge.as_view(), name="api-purge"),
]
