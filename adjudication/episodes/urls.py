from django.urls import URLPattern, include, path

from adjudication.episodes import admission_api, admission_views, agent_api, withdrawal_views
from adjudication.episodes.doctors import api as doctors_api
from adjudication.episodes.doctors import views as doctors_views
from adjudication.episodes.requests import api as request_api
from adjudication.episodes.requests import views as request_views
from adjudication.episodes.runner import api as runner_api
from adjudication.episodes.runner import views as runner_views

pages: list[URLPattern] = [
    path("checks/requests/", request_views.unmatched, name="unmatched"),
    path("cases/<int:case_id>/aliases/", request_views.new_alias, name="add-alias"),
    path("runs/", runner_views.runs, name="runs"),
    path("runs/<int:number>/", runner_views.run, name="run"),
    *withdrawal_views.pages,
    *admission_views.routes,
    *doctors_views.routes,
]
endpoints = [
    path("match/", request_api.MatchRequests.as_view(), name="api-match"),
    path("runs/", runner_api.Runs.as_view(), name="api-runs"),
    path("runs/<int:number>/", runner_api.OneRun.as_view(), name="api-run"),
    *withdrawal_views.endpoints,
    *admission_api.routes,
    path("baselines/", doctors_api.Baselines.as_view(), name="api-baselines"),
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
