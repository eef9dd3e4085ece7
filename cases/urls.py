from django.urls import include, path

from projects.lazy_views import ViewsIn

api = ViewsIn("cases.api")
pacs_api = ViewsIn("cases.pacs_api")
term_api = ViewsIn("cases.terms.api")
term_views = ViewsIn("cases.terms.views")

pages = [
    path("terms/", term_views.terms, name="terms"),
    path("terminologies/", term_views.terminologies, name="terminologies"),
    path("terminologies/<int:terminology_id>/remove/", term_views.remove, name="remove-terminology"),
    path("synonyms/", term_views.synonym, name="synonym"),
]
endpoints = [
    path("pacs/search/", pacs_api.SearchPacs, name="api-search-pacs"),
    path("imports/pacs/", pacs_api.ImportPacs, name="api-import-pacs"),
    path("terminologies/", term_api.Terminologies, name="api-terminologies"),
    path("terminologies/remove/", term_api.RemoveTerminology, name="api-remove-terminology"),
    path("synonyms/", term_api.Synonyms, name="api-synonyms"),
]
urlpatterns = [
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/imports/images/", api.ImportImages, name="api-import-images"),
]
