from django.urls import include, path

from adjudication.benchmarks.tools import views
from adjudication.curation.api import checks as api_checks
from adjudication.curation.api import contact_sheet as api_contact_sheet
from adjudication.curation.api import imports as api_imports
from adjudication.curation.views import (
    cases,
    checking,
    concerns,
    contact_sheet,
    curation,
    editing,
    editing_images,
    imports,
    listing,
    trying_requests,
)
from adjudication.results import home
from adjudication.results.progress import views as progress
from adjudication.review.api import gold as api_gold
from adjudication.review.api import training as api_training
from adjudication.review.views import (
    assignments,
    blindness,
    disputes,
    own_reads,
    pictures,
    reading,
    reminding,
    same_person,
    training,
)

pages = [
    path("", home.project_home, name="project"),
    *progress.routes,
    *reminding.routes,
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
    *assignments.routes,
    *listing.routes,
    *own_reads.routes,
    *pictures.routes,
    *imports.routes,
    *checking.routes,
    *contact_sheet.routes,
    *concerns.routes,
    *disputes.routes,
    *training.routes,
    *same_person.routes,
    *editing.routes,
    *editing_images.routes,
    *trying_requests.routes,
    *views.routes,
    path("unblind/", blindness.give_up, name="unblind"),
]
endpoints = [
    *progress.endpoints,
    *reminding.endpoints,
    path("imports/cases/", api_imports.ImportCases.as_view(), name="api-import-cases"),
    path("imports/runs/", api_imports.ImportRuns.as_view(), name="api-import-runs"),
    path("imports/reads/", api_imports.ImportReads.as_view(), name="api-import-reads"),
    path("checks/", api_checks.Checks.as_view(), name="api-checks"),
    *api_contact_sheet.endpoints,
    *concerns.endpoints,
    *views.endpoints,
    *assignments.endpoints,
    *api_training.endpoints,
    *same_person.endpoints,
    path("gold/", api_gold.Gold.as_view(), name="api-gold"),
    path("agreement/", api_gold.Agreement.as_view(), name="api-agreement"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
