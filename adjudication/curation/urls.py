from django.urls import include, path

from adjudication.curation.api import checks as api_checks
from adjudication.curation.api import contact_sheet as api_contact_sheet
from adjudication.curation.imports import api as api_imports
from adjudication.curation.imports import views as imports
from adjudication.curation.views import (
    cases,
    checking,
    concerns,
    contact_sheet,
    curation,
    editing,
    editing_images,
    listing,
    trying_requests,
)

pages = [
    path("cases/<int:case_id>/", cases.case_detail, name="case"),
    path("cases/<int:case_id>/runs/<int:number>/", cases.trajectory, name="trajectory"),
    path("cases/<int:case_id>/reconfirm/", curation.reconfirm, name="reconfirm"),
    path("cases/<int:case_id>/decide/", curation.decide, name="decide"),
    path("questions/<int:question_id>/rule/", cases.rule_again, name="rule-again"),
    *listing.routes,
    path("import/", imports.imports, name="imports"),
    path("import/previews/<int:upload_id>/", imports.import_preview, name="import-preview"),
    path("import/templates/<slug:what>.<slug:ending>", imports.import_template, name="import-template"),
    *checking.routes,
    *contact_sheet.routes,
    *concerns.routes,
    *editing.routes,
    *editing_images.routes,
    *trying_requests.routes,
]
endpoints = [
    path("imports/cases/", api_imports.ImportCases.as_view(), name="api-import-cases"),
    path("imports/runs/", api_imports.ImportRuns.as_view(), name="api-import-runs"),
    path("imports/reads/", api_imports.ImportReads.as_view(), name="api-import-reads"),
    path("checks/", api_checks.Checks.as_view(), name="api-checks"),
    *api_contact_sheet.endpoints,
    *concerns.endpoints,
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
