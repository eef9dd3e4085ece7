from django.urls import URLPattern, URLResolver, include, path

from projects.lazy_views import ViewsIn

api = ViewsIn("adjudication.review.api")
audit = ViewsIn("adjudication.review.views.audit")
blinding = ViewsIn("adjudication.review.views.blinding")
own_reads = ViewsIn("adjudication.review.views.own_reads")
pictures = ViewsIn("adjudication.review.views.pictures")
protocol = ViewsIn("adjudication.review.views.protocol")
questions = ViewsIn("adjudication.review.views.questions")
room = ViewsIn("adjudication.review.views.room")
team = ViewsIn("adjudication.review.views.team")
training = ViewsIn("adjudication.review.views.training")

of_one_read = [
    path("", room.room, name="read"),
    path("impression/", room.first_impression, name="impression"),
    path("ahead/", room.ahead, name="ahead"),
    path("draft/", room.save_draft, name="draft"),
    path("submit/", room.submit, name="submit"),
    path("regrade/", room.regrade, name="regrade"),
    path("leave/", room.leave, name="leave"),
    path("recuse/", room.recuse_myself, name="recuse"),
    path("act/", room.act_in_dispute, name="act-on-dispute"),
    path("amendment/", own_reads.amendment_room, name="amendment"),
    path("amendment/draft/", own_reads.save_draft, name="amendment-draft"),
    path("amendment/submit/", own_reads.submit, name="amendment-submit"),
    path("amendment/leave/", own_reads.leave, name="amendment-leave"),
    path("acknowledge/", training.acknowledge_instructions, name="acknowledge"),
    path("feedback/", training.feedback, name="feedback"),
]
pages: list[URLPattern | URLResolver] = [
    path("read/", room.start_reading, name="start-reading"),
    path("adjudicate/", room.start_ruling, name="start-ruling"),
    path("reads/<uuid:read_id>/", include(of_one_read)),
    path("mine/", own_reads.own_reads, name="own-reads"),
    path("mine/<uuid:read_id>/", own_reads.own_read, name="own-read"),
    path("images/", pictures.images, name="images"),
    path("images/<slug:sha256>/", pictures.image, name="image"),
    path("thumbnails/<slug:sha256>/", pictures.thumbnail, name="thumbnail"),
    path("stacks/<slug:sha256>/", pictures.stack, name="stack"),
    path("stacks/<slug:sha256>/<int:frame>/", pictures.frame, name="frame"),
    path("stacks/<slug:sha256>/dicom/", pictures.dicom, name="dicom"),
    path("train/", training.start_training, name="start-training"),
    path("training/", training.training, name="training"),
    path("qualifications/", training.own_qualifications, name="own-qualifications"),
    path("qualifications/<int:number>/", training.qualifications, name="qualifications"),
    path("assignments/", team.assignments_page, name="assignments"),
    path("reminders/", team.reminders_page, name="reminders"),
    path("team/same-person/", team.same_person_page, name="same-person"),
    path("protocol/", protocol.protocol, name="protocol"),
    path("protocol/questions/", questions.questions_page, name="questions"),
    path("protocol/questions.json", questions.questions_file, name="questions-file"),
    path("audit/", audit.audit_trail, name="audit"),
    path("unblind/", blinding.give_up, name="unblind"),
]
endpoints = [
    path("audit/", audit.AuditTrail, name="api-audit"),
    path("audit/verify/", audit.VerifyAudit, name="api-verify-audit"),
    path("gold/", api.Gold, name="api-gold"),
    path("agreement/", api.Agreement, name="api-agreement"),
    path("questions/", questions.OwnQuestions, name="api-questions"),
    path("assignments/", api.Assignments, name="api-assignments"),
    path("assignments/take-back/", api.TakeBack, name="api-take-back"),
    path("leases/release/", api.ReleaseLeases, name="api-release-leases"),
    path("recusals/", api.Recusals, name="api-recusals"),
    path("training/", api.Training, name="api-training"),
    path("qualifications/<int:number>/", api.Qualifications, name="api-qualifications"),
    path("reminders/", api.Reminders, name="api-reminders"),
    path("members/<int:number>/same-person/", api.SamePerson, name="api-same-person"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(endpoints)),
]
