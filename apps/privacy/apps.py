from typing import Any

from django.apps import AppConfig


class PrivacyConfig(AppConfig):
    name = "apps.privacy"

    def ready(self) -> None:
        from apps.datasets import extensions, signals

        extensions.overview_notices.insert(0, "privacy/_questions.html")
        signals.links_pending.connect(_apply_new_links)


def _apply_new_links(**kwargs: Any) -> None:
    from apps.privacy import services  # it loads the engine, which not every process needs

    services.apply_new_links()
