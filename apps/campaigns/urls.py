from django.urls import path

from apps.campaigns import api, launch_views, planner_api, planner_views, public, till_views, views
from locpromo.web.api import routes

app_name = "campaigns"
urlpatterns = [
    path("venues/<int:venue>/plan/", planner_views.planner, name="planner"),
    path("venues/<int:venue>/plan.csv", planner_views.export, name="plan-export"),
    path("venues/<int:venue>/launch/", launch_views.launch_page, name="launch"),
    path("venues/<int:venue>/campaigns/", views.index, name="index"),
    path("campaigns/<int:campaign>/", views.detail, name="detail"),
    path("campaigns/<int:campaign>/cards/", views.cards, name="cards"),
    path("campaigns/<int:campaign>/codes.csv", views.export, name="export"),
    path("campaigns/<int:campaign>/end/", views.end, name="end"),
    path("redeem/", till_views.till_page, name="till"),
    # These are public, and short so that their QR codes are coarse.
    path("o/<str:code>/", public.offer, name="offer"),
    path("p/<str:signature>/<str:code>/", public.offer, name="personal-offer"),
    path("f/<str:link>/", public.shared, name="shared"),
]
api_patterns = [
    path("venues/<int:venue>/plan/", planner_api.PlanView.as_view(), name="plan"),
    path("venues/<int:venue>/launch/", planner_api.LaunchView.as_view(), name="launch"),
    path("venues/<int:venue>/campaigns/", api.VenueCampaignsView.as_view(), name="campaigns"),
    path("venues/<int:venue>/results/", api.PooledResultsView.as_view(), name="pooled-results"),
    *routes("campaigns", api.CampaignViewSet, "campaign"),
    *routes("codes", api.TillViewSet, "code"),
]
