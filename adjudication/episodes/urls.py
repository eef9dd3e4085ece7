from django.urls import URLPattern, include, path

from adjudication.episodes import agent_api

pages: list[URLPattern] = []
endpoints = [
    path("episodes/", agent_api.Start.as_view(), name="api-episodes"),
    path("episodes/<uuid:episode_id>/", agent_api.Current.as_view(), name="api-episode"),
    path("episodes/<uuid:episode_id>/request/", agent_api.RequestExamination.as_view(), name="api-request"),
    path("episodes/<uuid:episode_id>/stop/", agent_api.Stop.as_view(), name="api-stop"),
    path(
        "episodes/<uuid:episode_id>/images/<int:number>/", agent_api.Image.as_view(), name="api-episode-image"
    ),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
