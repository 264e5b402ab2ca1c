from django.urls import path

from apps.operations import api, views
from locpromo.web.api import routes

app_name = "operations"
urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("status/", views.overview, name="overview"),
    path("alerts/<int:alert>/dismiss/", views.dismiss, name="dismiss"),
]
api_patterns = [path("status/", api.StatusView.as_view(), name="status"), *routes("alerts", api.AlertViewSet, "alert")]
