from django.urls import path

from adjudication.results.leaderboard import api, views

routes = [
    path("p/<slug:slug>/results/", views.results, name="results"),
    path("p/<slug:slug>/results/<int:number>/", views.run_results, name="run-results"),
    path("p/<slug:slug>/results/compare/", views.compare, name="compare-runs"),
    path("p/<slug:slug>/results/slices/", views.slices, name="result-slices"),
    path("p/<slug:slug>/results/cut-offs/", views.save_cutoffs, name="cutoffs"),
    path("p/<slug:slug>/results/flags/", views.flags, name="result-flags"),
    path("p/<slug:slug>/results/charts/<slug:chart>.svg", views.chart_file, name="result-chart"),
    path("p/<slug:slug>/results/tables/<slug:table>.<slug:ending>", views.table_file, name="result-table"),
    path("api/v1/projects/<slug:slug>/scores/", api.Scores.as_view(), name="api-scores"),
    path("api/v1/projects/<slug:slug>/results/<slug:table>/", api.ResultTable.as_view(), name="api-results"),
    path("api/v1/projects/<slug:slug>/runs/<int:number>/cut-off/", api.Cutoff.as_view(), name="api-cutoff"),
]
