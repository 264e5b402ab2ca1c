from importlib import import_module

from django.apps import AppConfig


class CampaignsConfig(AppConfig):
    name = "apps.campaigns"

    def ready(self) -> None:
        import_module("apps.campaigns.opt_outs")  # people are opted out in any process
        import_module("apps.campaigns.deletion_veto")
