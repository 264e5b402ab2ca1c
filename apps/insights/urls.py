from django.urls import path

from apps.insights import api, views

app_name = "insights"
urlpatterns = [
    path("venues/<int:venue>/customers/", views.customers, name="customers"),
    path("venues/<int:venue>/prospects/", views.prospects, name="prospects"),
]
api_patterns = [
    path("venues/<int:venue>/customers/", api.ProfileView.as_view(), name="venue-customers"),
    path("venues/<int:venue>/prospects/", api.ProspectsView.as_view(), name="venue-prospects"),
]
