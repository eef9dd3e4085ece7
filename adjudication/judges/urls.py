from django.urls import include, path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.judges.api")
views = ViewsIn("adjudication.judges.views")

pages = [
    path("results/judges/", views.judge_audit, name="judge-audit"),
    path("results/llm/", views.start_llm, name="start-llm"),
    path("cases/<int:case_id>/grade/", views.try_grade, name="try-grade"),
    path("cases/<int:case_id>/runs/<int:number>/grades/", views.trajectory_grades, name="trajectory-grades"),
]
endpoints = [
    path("grade/", api.Grade, name="api-grade"),
    path("judge/", api.Judge, name="api-judge"),
    path("judge-audit/", api.JudgeAudit, name="api-judge-audit"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
