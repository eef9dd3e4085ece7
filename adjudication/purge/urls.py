from django.urls import path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.purge.api")
views = ViewsIn("adjudication.purge.views")

urlpatterns = [
    path("p/<slug:slug>/purge/", views.purge_page, name="purge"),
    path("api/v1/projects/<slug:slug>/purge/", api.Purge, name="api-purge"),
]
