from django.urls import include, path

from cases import api
from cases.terms import views as term_views

pages = [
    path("terms/", term_views.terms, name="terms"),
    path("terminologies/", term_views.terminologies, name="terminologies"),
    path("terminologies/<int:terminology_id>/remove/", term_views.remove, name="remove-terminology"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/imports/images/", api.ImportImages.as_view(), name="api-import-images"),
]
