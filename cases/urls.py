from django.urls import include, path

from cases import api, views
from cases.terms import views as term_views

pages = [
    path("images/<slug:sha256>/", views.image, name="image"),
    path("thumbnails/<slug:sha256>/", views.thumbnail, name="thumbnail"),
    path("stacks/<slug:sha256>/", views.stack, name="stack"),
    path("stacks/<slug:sha256>/<int:frame>/", views.frame, name="frame"),
    path("stacks/<slug:sha256>/dicom/", views.dicom, name="dicom"),
    path("terms/", term_views.terms, name="terms"),
    path("terminologies/", term_views.terminologies, name="terminologies"),
    path("terminologies/<int:terminology_id>/remove/", term_views.remove, name="remove-terminology"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/imports/images/", api.ImportImages.as_view(), name="api-import-images"),
]
