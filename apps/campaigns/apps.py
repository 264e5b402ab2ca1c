from importlib import import_module

from django.apps import AppConfig


class CampaignsConfig(AppConfig):
    name = "apps.campaigns"

    def ready(self) -> None:
        import_module("apps.campaigns.receivers")  # people are opted out, and data sets deleted, in any process
