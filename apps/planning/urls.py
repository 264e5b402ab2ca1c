from django.urls import path

from apps.planning import api, launch_api, launch_views, views

app_name = "planning"
urlpatterns = [
    path("venues/<int:venue>/plan/", views.planner, name="planner"),
    path("venues/<int:venue>/plan.csv", views.export, name="export"),
    path("venues/<int:venue>/launch/", launch_views.launch_page, name="launch"),
]
api_patterns = [
    path("venues/<int:venue>/plan/", api.PlanView.as_view(), name="plan"),
    path("venues/<int:venue>/launch/", launch_api.LaunchView.as_view(), name="launch"),
]
