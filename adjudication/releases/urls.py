from django.urls import path

from adjudication.judges import api as judging_api
from adjudication.judges import views as judging
from adjudication.purge.api import Purge
from adjudication.purge.views import purge_page
from adjudication.releases.exports import run_downloads
from adjudication.releases.exports import views as exports
from adjudication.releases.publishing import urls as publishing
from adjudication.results.agent_scores import AgentScores
from adjudication.results.leaderboard import urls as leaderboard
from adjudication.results.sampling import urls as sampling

urlpatterns = [
    *run_downloads.routes,
    *exports.routes,
    *sampling.routes,
    *leaderboard.routes,
    *publishing.routes,
    path("p/<slug:slug>/results/llm/", judging.start_llm, name="start-llm"),
    path("p/<slug:slug>/cases/<int:case_id>/grade/", judging.try_grade, name="try-grade"),
    path(
        "p/<slug:slug>/cases/<int:case_id>/runs/<int:number>/grades/",
        judging.trajectory_grades,
        name="trajectory-grades",
    ),
    path("api/v1/projects/<slug:slug>/grade/", judging_api.Grade.as_view(), name="api-grade"),
    path("api/v1/projects/<slug:slug>/judge/", judging_api.Judge.as_view(), name="api-judge"),
    path("api/v1/projects/<slug:slug>/episodes/scores/", AgentScores.as_view(), name="api-agent-scores"),
    path("p/<slug:slug>/purge/", purge_page, name="purge"),
    path("api/v1/projects/<slug:slug>/purge/", Purge.as_view(), name="api-purge"),
]
