from django.urls import path

from apps.schedules import api, views
from locpromo.web.api import routes

app_name = "schedules"
urlpatterns = [
    path("schedules/", views.index, name="index"),
    path("schedules/preview/", views.preview, name="preview"),
    path("datasets/<str:dataset>/schedule/", views.edit, name="edit"),
    path("schedules/<int:schedule>/", views.detail, name="detail"),
    path("schedules/<int:schedule>/run/", views.run, name="run"),
    path("schedules/<int:schedule>/pause/", views.pause, name="pause"),
    path("schedules/<int:schedule>/delete/", views.delete, name="delete"),
]
api_patterns = [*routes("schedules", api.ScheduleViewSet, "schedule")]
