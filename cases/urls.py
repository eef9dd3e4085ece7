from django.urls import path

from cases import views

urlpatterns = [path("p/<slug:slug>/images/<slug:sha256>/", views.image, name="image")]
