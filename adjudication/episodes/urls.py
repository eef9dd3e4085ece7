from django.urls import include, path

from projects.lazy_views import ViewsIn

agent_api = ViewsIn("adjudication.episodes.agent_api")
api = ViewsIn("adjudication.episodes.api")
doctor_views = ViewsIn("adjudication.episodes.doctor_views")
views = ViewsIn("adjudication.episodes.views")

pages = [
    path("checks/requests/", views.unmatched, name="unmatched"),
    path("cases/<int:case_id>/aliases/", views.new_alias, name="add-alias"),
    path("runs/", views.runs, name="runs"),
    path("runs/<int:number>/", views.run, name="run"),
    path("runs/<int:number>/withdraw/", views.withdrawal, {"restoring": False}, name="withdraw-run"),
    path("runs/<int:number>/restore/", views.withdrawal, {"restoring": True}, name="restore-run"),
    path("agents/", views.admit, name="admit-agent"),
    path("agents/<int:number>/token/", views.new_token, name="agent-token"),
    path("baselines/enrol/", views.enrol, name="enrol-doctor"),
    path("baselines/mine/", doctor_views.card, name="baseline-card"),
    path("baselines/terms/", doctor_views.terms, name="baseline-terms"),
    path("baselines/<int:number>/", doctor_views.start, name="start-baseline"),
    path("episodes/<uuid:episode_id>/", doctor_views.room, name="baseline-room"),
    path("episodes/<uuid:episode_id>/images/<int:number>/", doctor_views.image, name="baseline-image"),
]
endpoints = [
    path("match/", api.MatchRequests, name="api-match"),
    path("runs/", api.Runs, name="api-runs"),
    path("runs/<int:number>/", api.OneRun, name="api-run"),
    path("runs/<int:number>/withdraw/", api.WithdrawRun, name="api-withdraw-run"),
    path("runs/<int:number>/restore/", api.RestoreRun, name="api-restore-run"),
    path("agents/", api.Agents, name="api-agents"),
    path("agents/<int:number>/token/", api.AgentToken, name="api-agent-token"),
    path("baselines/", api.Baselines, name="api-baselines"),
    path("episodes/", agent_api.Start, name="api-episodes"),
    path("episodes/<uuid:episode_id>/", agent_api.Current, name="api-episode"),
    path("episodes/<uuid:episode_id>/request/", agent_api.RequestExamination, name="api-request"),
    path("episodes/<uuid:episode_id>/stop/", agent_api.Stop, name="api-stop"),
    path("episodes/<uuid:episode_id>/images/<int:number>/", agent_api.Image, name="api-episode-image"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
