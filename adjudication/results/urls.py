from django.urls import include, path

from adjudication.results import home
from adjudication.results.agent_scores import AgentScores
from adjudication.results.leaderboard import urls as leaderboard
from adjudication.results.progress import views as progress
from adjudication.results.sampling import urls as sampling

pages = [
    path("", home.project_home, name="project"),
    *progress.routes,
]
endpoints = [
    *progress.endpoints,
    path("episodes/scores/", AgentScores.as_view(), name="api-agent-scores"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
    *sampling.routes,
    *leaderboard.routes,
]
