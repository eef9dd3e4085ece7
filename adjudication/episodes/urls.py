from django.urls import URLPattern, include, path

from adjudication.episodes import agent_api
from adjudication.episodes.runner import api as runner_api
from adjudication.episodes.runner import views as runner_views

pages: list[URLPattern] = [
    path("runs/", runner_views.runs, name="runs"),
    path("runs/<int:number>/", runner_views.run, name="run"),
]
endpoints = [
    path("runs/", runner_api.Runs.as_view(), name="api-runs"),
    path("runs/<int:number>/", runner_api.OneRun.as_view(), name="api-run"),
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
