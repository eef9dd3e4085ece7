from django.urls import include, path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.curation.api")
imports_api = ViewsIn("adjudication.curation.imports.api")
imports = ViewsIn("adjudication.curation.imports.views")
ratings = ViewsIn("adjudication.curation.imports.ratings.views")
cases = ViewsIn("adjudication.curation.views.cases")
checks = ViewsIn("adjudication.curation.views.checks")
editor = ViewsIn("adjudication.curation.views.editor")
listing = ViewsIn("adjudication.curation.views.listing")
queue = ViewsIn("adjudication.curation.views.queue")
pacs = ViewsIn("adjudication.curation.views.pacs")

pages = [
    path("cases/", listing.case_list, name="cases"),
    path("cases/bulk/", listing.bulk_action, name="bulk"),
    path("cases/<int:case_id>/", cases.case_detail, name="case"),
    path("cases/<int:case_id>/runs/<int:number>/", cases.trajectory, name="trajectory"),
    path("cases/<int:case_id>/reconfirm/", cases.reconfirm, name="reconfirm"),
    path("cases/<int:case_id>/decide/", cases.decide, name="decide"),
    path("questions/<int:question_id>/rule/", cases.rule_again, name="rule-again"),
    path("concerns/<int:concern_id>/close/", cases.close_flag, name="close-concern"),
    path("cases/new/", editor.new_case, name="new-case"),
    path("cases/<int:case_id>/edit/", editor.edit_case, name="edit-case"),
    path("cases/<int:case_id>/revisions/", editor.revisions, name="revisions"),
    path("drafts/", queue.next_draft, name="draft-queue"),
    path("drafts/<int:draft_id>/", editor.editor, name="editor"),
    path("drafts/<int:draft_id>/review/", queue.review, name="review-draft"),
    path("drafts/<int:draft_id>/finish/", queue.finish, name="finish-draft"),
    path("drafts/<int:draft_id>/autosave/", editor.autosave, name="autosave"),
    path("drafts/<int:draft_id>/searched/", editor.searched_panel, name="searched-panel"),
    path("drafts/<int:draft_id>/publish/", editor.publish, name="publish"),
    path("drafts/<int:draft_id>/images/", editor.upload, name="upload-images"),
    path("drafts/<int:draft_id>/viewer/", editor.viewer, name="draft-viewer"),
    path("drafts/<int:draft_id>/pacs/", pacs.pacs, name="draft-pacs"),
    path("import/pacs/", pacs.pacs, name="pacs"),
    path("checks/", checks.checks, name="checks"),
    path("checks/search/", checks.text_search, name="text-search"),
    path("cases/<int:case_id>/waive/", checks.waive_finding, name="waive"),
    path("checks/images/", checks.sheet_page, name="contact-sheet"),
    path("checks/images/act/", checks.act, name="contact-sheet-act"),
    path("checks/images/card/", checks.home_card, name="contact-sheet-card"),
    path("checks/images/<slug:sha256>/<int:frame>/", checks.frame_picture, name="contact-sheet-frame"),
    path("import/", imports.imports, name="imports"),
    path("import/previews/<int:upload_id>/", imports.import_preview, name="import-preview"),
    path("import/ratings/", ratings.ratings_preview, name="ratings-preview"),
    path("import/templates/<slug:what>.<slug:ending>", imports.import_template, name="import-template"),
]
endpoints = [
    path("imports/cases/", imports_api.ImportCases, name="api-import-cases"),
    path("imports/runs/", imports_api.ImportRuns, name="api-import-runs"),
    path("imports/reads/", imports_api.ImportReads, name="api-import-reads"),
    path("imports/ratings/", imports_api.ImportRatings, name="api-import-ratings"),
    path("checks/", api.Checks, name="api-checks"),
    path("burned-in-text/", api.BurnedInText, name="api-burned-in-text"),
    path("burned-in-text/black-out/", api.BlackOut, name="api-black-out"),
    path("burned-in-text/waive/", api.WaiveText, name="api-waive-text"),
    path("burned-in-text/undo/", api.Undo, name="api-undo-text"),
    path("concerns/", api.Concerns, name="api-concerns"),
    path("concerns/<int:concern_id>/close/", api.CloseConcern, name="api-close-concern"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
