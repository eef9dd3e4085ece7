from django.urls import include, path

from adjudication.review import api, api_checks
from adjudication.review.views import (
    blindness,
    cases,
    checking,
    concerns,
    curation,
    editing,
    editing_images,
    imports,
    listing,
    overview,
    reading,
    trying_requests,
)

pages = [
    path("", overview.project_home, name="project"),
    path("progress/", overview.progress, name="progress"),
    path("read/", reading.start_reading, name="start-reading"),
    path("adjudicate/", reading.start_ruling, name="start-ruling"),
    path("reads/<uuid:read_id>/", reading.room, name="read"),
    path("reads/<uuid:read_id>/impression/", reading.first_impression, name="impression"),
    path("reads/<uuid:read_id>/ahead/", reading.ahead, name="ahead"),
    path("reads/<uuid:read_id>/draft/", reading.save_draft, name="draft"),
    path("reads/<uuid:read_id>/submit/", reading.submit, name="submit"),
    path("reads/<uuid:read_id>/leave/", reading.leave, name="leave"),
    path("cases/<int:case_id>/", cases.case_detail, name="case"),
    path("cases/<int:case_id>/runs/<int:number>/", cases.trajectory, name="trajectory"),
    path("cases/<int:case_id>/reconfirm/", curation.reconfirm, name="reconfirm"),
    path("cases/<int:case_id>/decide/", curation.decide, name="decide"),
    path("questions/<int:question_id>/rule/", cases.rule_again, name="rule-again"),
    *listing.routes,
    *imports.routes,
    *checking.routes,
    *concerns.routes,
    *editing.routes,
    *editing_images.routes,
    *trying_requests.routes,
    path("unblind/", blindness.give_up, name="unblind"),
]
endpoints = [
    path("imports/cases/", api.ImportCases.as_view(), name="api-import-cases"),
    path("imports/runs/", api.ImportRuns.as_view(), name="api-import-runs"),
    path("imports/reads/", api.ImportReads.as_view(), name="api-import-reads"),
    path("checks/", api_checks.Checks.as_view(), name="api-checks"),
    *concerns.endpoints,
    path("gold/", api.Gold.as_view(), name="api-gold"),
    path("agreement/", api.Agreement.as_view(), name="api-agreement"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
