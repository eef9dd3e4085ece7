from django.urls import include, path

from adjudication.review.api import gold as api_gold
from adjudication.review.api import training as api_training
from adjudication.review.views import (
    assignments,
    blindness,
    disputes,
    own_reads,
    pictures,
    protocol,
    reading,
    reminding,
    same_person,
    training,
)

pages = [
    *reminding.routes,
    path("read/", reading.start_reading, name="start-reading"),
    path("adjudicate/", reading.start_ruling, name="start-ruling"),
    path("reads/<uuid:read_id>/", reading.room, name="read"),
    path("reads/<uuid:read_id>/impression/", reading.first_impression, name="impression"),
    path("reads/<uuid:read_id>/ahead/", reading.ahead, name="ahead"),
    path("reads/<uuid:read_id>/draft/", reading.save_draft, name="draft"),
    path("reads/<uuid:read_id>/submit/", reading.submit, name="submit"),
    path("reads/<uuid:read_id>/leave/", reading.leave, name="leave"),
    *assignments.routes,
    *own_reads.routes,
    *pictures.routes,
    *disputes.routes,
    *training.routes,
    *same_person.routes,
    path("protocol/", protocol.protocol, name="protocol"),
    path("unblind/", blindness.give_up, name="unblind"),
]
endpoints = [
    *reminding.endpoints,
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
