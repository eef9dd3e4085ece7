from django.urls import include, path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.results.api")
home = ViewsIn("adjudication.results.views.home")
leaderboard = ViewsIn("adjudication.results.views.leaderboard")
plans = ViewsIn("adjudication.results.views.plans")
progress = ViewsIn("adjudication.results.views.progress")

_pages = [
    path("", home.project_home, name="project"),
    path("progress/", progress.progress, name="progress"),
    path("progress/statistics/", progress.statistics_fragment, name="progress-statistics"),
    path("progress/agreement/", progress.pairs, name="progress-pairs"),
    path("progress/cases/", progress.cases, name="progress-cases"),
    path("plans/", plans.plans, name="reading-plans"),
    path("plans/depths/", plans.depth_costs, name="depth-costs"),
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
    path("progress/", api.Progress, name="api-progress"),
    path("progress/cases/", api.ProgressCases, name="api-progress-cases"),
    path("plans/", api.Plans, name="api-reading-plans"),
    path("runs/<int:number>/costs/", api.Costs, name="api-run-costs"),
    path("scores/", api.Scores, name="api-scores"),
    path("episodes/scores/", api.AgentScores, name="api-agent-scores"),
    path("results/<slug:table>/", api.Tables, name="api-results"),
    path("runs/<int:number>/cut-off/", api.Cutoff, name="api-cutoff"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(_pages)),
    path("api/v1/projects/<slug:slug>/", include(_endpoints)),
]
