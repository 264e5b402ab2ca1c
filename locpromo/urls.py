"""Each app's `urls.py` lists its pages in `urlpatterns` and its API routes in `api_patterns`."""

from importlib import import_module

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from locpromo.web.admin import register_the_rest

APPS = """accounts jobs datasets venues training lab insights campaigns recommendations schedules privacy
operations home"""
modules = [import_module(f"apps.{app}.urls") for app in APPS.split()]
api_patterns = [
    path("", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    *(route for module in modules for route in getattr(module, "api_patterns", ())),
]

admin.autodiscover()
register_the_rest()
# The admin's own sign-in page would get round the limit on failures from one address.
admin_sign_in = login_not_required(RedirectView.as_view(pattern_name="accounts:sign-in", query_string=True))
urlpatterns = [
    *(path("", include(module)) for module in modules),
    path("api/v1/", include((api_patterns, "api"))),
    path("admin/login/", admin_sign_in, name="admin-sign-in"),
    path("admin/password_change/", RedirectView.as_view(pattern_name="accounts:account"), name="admin-password"),
    path("admin/", admin.site.urls),
]
handler400 = "locpromo.web.refusals.bad_request"
handler403 = "locpromo.web.refusals.forbidden"
handler404 = "locpromo.web.refusals.not_found"
handler500 = "locpromo.web.refusals.server_error"
