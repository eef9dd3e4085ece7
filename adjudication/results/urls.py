from django.urls import include, path

from adjudication.results import api
from adjudication.results.progress import views as progress
from adjudication.results.views import home, leaderboard, plans

_pages = [
    path("", home.project_home, name="project"),
    *progress.routes,
    path("plans/", plans.plans, name="reading-plans"),
    path("results/", leaderboard.results, name="results"),
    path("results/<int:number>/", leaderboard.run_results, name="run-results"),
    path("results/compare/", leaderboard.compare, name="compare-runs"),
    path("results/slices/", leaderboard.slices, name="result-slices"),
    path("results/cut-offs/", leaderboard.save_cutoffs, name="cutoffs"),
    path("results/flags/", leaderboard.flags, name="result-flags"),
    path("results/charts/<slug:chart>.svg", leaderboard.chart_file, name="result-chart"),
    path("results/tables/<slug:table>.<slug:ending>", leaderboard.table_file, name="result-table"),
]
_endpoints = [
    *progress.endpoints,
    path("plans/", api.Plans.as_view(), name="api-reading-plans"),
    path("scores/", api.Scores.as_view(), name="api-scores"),
    path("episodes/scores/", api.AgentScores.as_view(), name="api-agent-scores"),
    path("results/<slug:table>/", api.Tables.as_view(), name="api-results"),
    path("runs/<int:number>/cut-off/", api.Cutoff.as_view(), name="api-cutoff"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(_pages)),
    path("api/v1/projects/<slug:slug>/", include(_endpoints)),
]
