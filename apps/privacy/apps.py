from importlib import import_module

from django.apps import AppConfig


class PrivacyConfig(AppConfig):
    name = "apps.privacy"

    def ready(self) -> None:
        import_module("apps.privacy.receivers")
