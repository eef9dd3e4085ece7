from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from workup import views
from workup.demo.sign_in import demo_sign_in

urlpatterns = [
    path("", views.home, name="home"),
    path("healthz", views.healthz, name="healthz"),
    path("demo/<str:token>/", demo_sign_in, name="demo-sign-in"),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("", include("projects.urls")),
    path("", include("cases.urls")),
    path("", include("adjudication.review.urls")),
    path("", include("adjudication.episodes.urls")),
    path("", include("adjudication.releases.urls")),
]
