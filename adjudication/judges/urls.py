from django.urls import include, path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.judges.api")
views = ViewsIn("adjudication.judges.views")
panel = ViewsIn("adjudication.judges.panel_views")

pages = [
    path("judges/", panel.judges, name="judges"),
    path("judges/jury/", panel.choose_jury, name="choose-jury"),
    path("judges/withdraw/", panel.withdraw, name="withdraw-judge"),
    path("judges/grades/", panel.upload_grades, name="upload-grades"),
    path("judges/grades/<int:upload_id>/", panel.grades_preview, name="grades-preview"),
    path("results/judges/", views.judge_audit, name="judge-audit"),
    path("results/llm/", panel.start_llm, name="start-llm"),
    path("cases/<int:case_id>/grade/", views.try_grade, name="try-grade"),
    path("cases/<int:case_id>/runs/<int:number>/grades/", views.trajectory_grades, name="trajectory-grades"),
]
endpoints = [
    path("grade/", api.Grade, name="api-grade"),
    path("judge/", api.Judge, name="api-judge"),
    path("judges/", api.JudgeList, name="api-judges"),
    path("judges/withdraw/", api.WithdrawJudge, name="api-withdraw-judge"),
    path("jury/", api.Jury, name="api-jury"),
    path("imports/grades/", api.ImportGrades, name="api-import-grades"),
    path("judge-audit/", api.JudgeAudit, name="api-judge-audit"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
